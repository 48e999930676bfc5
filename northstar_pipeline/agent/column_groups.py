"""Cleaning a table that is too wide for one prompt: each group of columns is asked apart, and checked together."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from northstar_pipeline.agent.attempts import ATTEMPTS, Dialogue, blocking, reply_problem
from northstar_pipeline.agent.briefs import TableBrief
from northstar_pipeline.agent.cleaning_task import cleaning_task, fits, reasons_by_column
from northstar_pipeline.agent.client import Model, UnusableReplyError, connect
from northstar_pipeline.agent.projections import Projection, put_together, take_apart
from northstar_pipeline.agent.replies import CleaningReply, strict_schema
from northstar_pipeline.agent.suggestions import Suggestion, SuggestionResult, Validate
from northstar_pipeline.model.ai_settings import AiSettings
from northstar_pipeline.model.checks import CheckResult
from northstar_pipeline.model.errors import SqlError
from northstar_pipeline.model.sqltext import quote_name
from northstar_pipeline.model.tables import BOOKKEEPING_PREFIX


@dataclass
class _Group:
    """Columns that are asked about together. `problems` are what the model must correct in its next reply."""

    projections: dict[str, Projection]
    exchange: Dialogue[CleaningReply]
    problems: tuple[CheckResult, ...] = ()

    def ask(self, model: Model, table: TableBrief) -> None:
        if self.problems:
            self.exchange.reject(self.problems)
        try:
            reply = self.exchange.ask(model)
            written = take_apart(reply.sql, table)
        except (UnusableReplyError, SqlError) as error:
            self.problems = (reply_problem(str(error)),)
            return
        if missing := [name for name in self.projections if name not in written]:
            self.problems = (CheckResult("no_column_loss", False, f"The query lacks {', '.join(missing)}."),)
            return
        reasons = reasons_by_column(reply, table)
        self.projections = {
            name: replace(written[name], reason=reasons.get(name, written[name].reason)) for name in self.projections
        }
        self.problems = ()


def clean_in_groups(
    settings: AiSettings, table: TableBrief, draft_sql: str, validate: Validate, problem: str | None
) -> SuggestionResult:
    """An attempt asks again only the groups that failed."""
    draft = _draft_projections(draft_sql, table)
    asked = {name: value for name, value in draft.items() if not name.startswith(BOOKKEEPING_PREFIX)}
    groups = [
        _Group(part, Dialogue(settings, CleaningReply, cleaning_task(settings, *_narrowed(table, part), problem)))
        for part in _split(settings, table, asked)
    ]
    pending = groups
    with connect(settings, strict_schema(CleaningReply)) as model:
        for number in range(1, ATTEMPTS + 1):
            for group in pending:
                group.ask(model, table)
            if not any(group.problems for group in groups):
                suggestion = _joined(table, draft, groups)
                problems = blocking(validate(suggestion))
                if not problems:
                    return SuggestionResult(suggestion, model.usage(number))
                _assign_problems(problems, groups)
            pending = [group for group in groups if group.problems]
        problems = tuple(dict.fromkeys(problem for group in pending for problem in group.problems))
        return SuggestionResult(None, model.usage(ATTEMPTS), problems)


def _draft_projections(draft_sql: str, table: TableBrief) -> dict[str, Projection]:
    try:
        return take_apart(draft_sql, table)
    except SqlError:
        # A draft that cannot be split is only a hint that the model goes without.
        return {c.name: Projection(quote_name(c.name)) for c in table.columns if not c.is_bookkeeping}


def _split(
    settings: AiSettings, table: TableBrief, projections: dict[str, Projection]
) -> Iterator[dict[str, Projection]]:
    if len(projections) <= 1 or fits(settings, *_narrowed(table, projections)):
        yield projections
        return
    items = list(projections.items())
    yield from _split(settings, table, dict(items[: len(items) // 2]))
    yield from _split(settings, table, dict(items[len(items) // 2 :]))


def _narrowed(table: TableBrief, projections: dict[str, Projection]) -> tuple[TableBrief, str]:
    columns = [column for column in table.columns if column.name in projections]
    return replace(table, columns=columns), put_together(table.ref, projections)


def _joined(table: TableBrief, draft: dict[str, Projection], groups: Sequence[_Group]) -> Suggestion:
    projections = draft | {name: value for group in groups for name, value in group.projections.items()}
    reasons = {name: value.reason for name, value in projections.items() if value.reason}
    explanation = f"The table is wide, so it was cleaned in {len(groups)} groups of columns."
    return Suggestion(put_together(table.ref, projections), reasons, explanation)


def _assign_problems(problems: Sequence[CheckResult], groups: Sequence[_Group]) -> None:
    """Give each problem to the groups whose columns it names, or to all."""
    for problem in problems:
        words = set(re.findall(r"\w+", problem.message))
        for group in [group for group in groups if words & group.projections.keys()] or groups:
            group.problems += (problem,)
