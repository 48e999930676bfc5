"""The agent that writes a table's cleaning query."""

from northstar_pipeline.agent.attempts import attempt
from northstar_pipeline.agent.briefs import TableBrief
from northstar_pipeline.agent.cleaning_task import cleaning_task, fits, reasons_by_column
from northstar_pipeline.agent.client import require_model
from northstar_pipeline.agent.column_groups import clean_in_groups
from northstar_pipeline.agent.replies import CleaningReply
from northstar_pipeline.agent.suggestions import Suggestion, SuggestionResult, Validate
from northstar_pipeline.model.ai_settings import AiSettings


def write_cleaning(
    settings: AiSettings, table: TableBrief, draft_sql: str, validate: Validate, problem: str | None = None
) -> SuggestionResult:
    """Have the model improve a draft, or repair its `problem`, until `validate` gives no failed checks."""
    require_model(settings)
    if not fits(settings, table, draft_sql):
        return clean_in_groups(settings, table, draft_sql, validate, problem)

    def suggestion(reply: CleaningReply) -> Suggestion:
        return Suggestion(reply.sql, reasons_by_column(reply, table), reply.explanation)

    task = cleaning_task(settings, table, draft_sql, problem)
    outcome = attempt(settings, CleaningReply, task, lambda reply: validate(suggestion(reply)))
    accepted = suggestion(outcome.reply) if outcome.reply and not outcome.problems else None
    return SuggestionResult(accepted, outcome.usage, outcome.problems)
