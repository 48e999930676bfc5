"""The agent that writes, edits and repairs a query from a request in words."""

from collections.abc import Sequence

from northstar_pipeline.agent import instructions
from northstar_pipeline.agent.attempts import attempt, opening, told_error
from northstar_pipeline.agent.briefs import TableBrief, as_data, describe_all
from northstar_pipeline.agent.replies import QueryReply
from northstar_pipeline.agent.suggestions import Suggestion, SuggestionResult, Validate
from northstar_pipeline.model.ai_settings import AiSettings
from northstar_pipeline.model.checks import CheckResult


def write_query(
    settings: AiSettings,
    request: str,
    dialect: str,
    tables: Sequence[TableBrief],
    joins: Sequence[str],
    validate: Validate,
    current_sql: str | None = None,
    problem: str | None = None,
) -> SuggestionResult:
    """Have the model write or edit a query. `request` is sent as it is, so an error belongs in `problem`."""
    task = describe_all(settings, tables, joins, f"{request} {current_sql or ''}")
    if current_sql:
        task += f"\n\nThe current query. Change only what the request needs, and keep its column names:\n{current_sql}"
    if problem:
        task += f"\n\nIt fails with:\n{as_data([told_error(settings, problem, task)])}"
    messages = opening(instructions.for_query(dialect), f"{task}\n\nThe request:\n{request}")

    def check(reply: QueryReply) -> Sequence[CheckResult]:
        # Saying that the tables cannot answer is an answer. Pressing on would invite a made-up figure.
        return () if _declines(reply) else validate(Suggestion(reply.sql, {}, reply.explanation))

    outcome = attempt(settings, QueryReply, messages, check)
    reply = outcome.reply
    if reply is None or outcome.problems:
        return SuggestionResult(None, outcome.usage, outcome.problems)
    if _declines(reply):
        message = f"The model wrote no query: {reply.explanation} Reword the request, or load the missing data."
        return SuggestionResult(None, outcome.usage, (CheckResult("request", passed=False, message=message),))
    return SuggestionResult(Suggestion(reply.sql, {}, reply.explanation), outcome.usage)


def _declines(reply: QueryReply) -> bool:
    return not reply.sql and bool(reply.explanation.strip())
