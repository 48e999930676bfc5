"""Merging a source into a table with a cursor, which follows the source and keeps the rows that it purges."""

from dataclasses import replace
from functools import cached_property

from northstar_pipeline.lake.layout import LOAD_DATE
from northstar_pipeline.lake.staging import LakeStaged
from northstar_pipeline.loads.conform import as_columns, conformed
from northstar_pipeline.loads.cursors import LOADED_TODAY, cursor_order
from northstar_pipeline.loads.exclusions import excluded_columns
from northstar_pipeline.loads.keys import KEY_QUESTION, is_unique, key_question, likely_key
from northstar_pipeline.loads.merge import agree, compare, count, listed, matching, stage_difference, stored
from northstar_pipeline.loads.missing_rows import REASON, Coverage, MissingReason, MissingRows
from northstar_pipeline.loads.named_table import NamedTable
from northstar_pipeline.loads.protections import check_shrinkage
from northstar_pipeline.loads.purges import reconsidered
from northstar_pipeline.loads.target import APPENDED_QUESTION, PURGED_QUESTION, Loaded, LoadTarget
from northstar_pipeline.model.errors import QuestionError
from northstar_pipeline.model.loads import Cursor, LoadState
from northstar_pipeline.model.questions import Choice, Question
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.model.sqltext import quote_text

_PURGED_CHOICES = (
    Choice("keep", "Keep such rows, now and later."),
    Choice("drop", "Drop such rows, now and later, so that the table holds only what the source does."),
)
_APPENDED_CHOICES = (
    Choice("follow", "Hold each row once, as the source has it now. The others stay in the table's history."),
    Choice("keep", "Keep every version, and every deleted row, as a row of the table."),
)
_PURGES = (MissingReason.OLD_VALUE, MissingReason.OLD_KEY, MissingReason.OLD_IN_FILE)


class Follower:
    """One load of `table` into a table that has rows, and was last loaded with the cursor `last`."""

    def __init__(
        self, target: LoadTarget, table: NamedTable, earlier: LoadState, last: Cursor, coverage: Coverage
    ) -> None:
        self._target, self._table, self._earlier, self._last, self._coverage = target, table, earlier, last, coverage
        self._connection, self._answers = target.connection, target.settings.answers
        self._excluded = excluded_columns(earlier.columns, target.settings)
        self._stored = [c for c in target.dataset.columns if c.name not in (LOAD_DATE, *self._excluded)]
        self._key = table.primary_key if table.reading.rows else earlier.primary_key
        self._incoming = conformed(table, self._stored, target.dataset, self._connection)
        columns = self._connection.describe(self._incoming)
        self._held = as_columns(target.head, self._stored, columns)
        [name] = [column.name for column in earlier.columns if column.source_name == last.column]
        cursor = next((column for column in columns if column.name == name), None)
        if cursor is None:
            raise table.no_column("cursor", last.column)
        self._order = cursor_order(table.title, cursor, self._incoming, last.value, self._connection)

    def stage(self, state: LoadState) -> Loaded:
        connection, missing = self._connection, self._missing_rows()
        judged = f"SELECT *, '' AS {REASON} FROM ({missing.difference.missing})"
        if missing.difference.missing_rows:
            judged = reconsidered(missing, stored(missing.with_reasons, connection), connection)
        counts = dict.fromkeys(MissingReason, 0) | dict(
            connection.fetch(f"SELECT {REASON}, count(*) FROM ({judged}) GROUP BY 1").rows
        )
        follows = not self._keeps_versions and (self._was_following or not counts[MissingReason.DELETED])
        leaving = [
            MissingReason.REPLACED,
            *([MissingReason.DELETED] if follows else []),
            *(_PURGES if self._drops_purged else ()),
        ]
        is_leaving = f"{REASON} IN ({', '.join(map(quote_text, leaving))})"
        kept = f"SELECT * FROM ({judged}) WHERE NOT {is_leaving}"
        if not self._coverage.is_complete:
            kept += f" UNION ALL SELECT *, '{MissingReason.OLD_VALUE}' FROM ({missing.others})"
        self._ask_for_key(missing, kept)

        staged = self._stage(missing, f"SELECT * FROM ({judged}) WHERE {is_leaving}")
        if follows and self._last.follows:
            self._protect(
                staged, missing.difference.added_rows - counts[MissingReason.REPLACED] - counts[MissingReason.DELETED]
            )
        purged, cursor = self._purged(
            missing,
            kept,
            Cursor(self._last.column, self._order.highest(f"FROM {staged.relation}", connection), follows),
        )
        state = replace(self._described(state), cursor=cursor, replaces_rows=any(counts[reason] for reason in leaving))
        if not follows:
            state = self._with_appended_question(state)
        if purged and not (self._keeps_versions or self._coverage.is_recent):
            state = self._with_purge_question(state, purged)
        has_new_rows = bool(missing.difference.added_rows or self._excluded) or state.replaces_rows
        return Loaded(staged, state, has_new_rows)

    @property
    def _was_following(self) -> bool:
        return self._last.follows or self._answers.get(APPENDED_QUESTION) == "follow"

    @cached_property
    def _keeps_versions(self) -> bool:
        """A table that already holds several versions of a row goes on so, until its question is answered."""
        if self._target.keeps_versions:
            return True
        has_key = bool(self._key) and set(self._key) <= {column.name for column in self._stored}
        return not self._was_following and has_key and not is_unique(self._held, self._key, self._connection)

    @property
    def _drops_purged(self) -> bool:
        return self._target.drops_purged and not self._keeps_versions

    def _missing_rows(self) -> MissingRows:
        order, key, incoming = self._order, self._key, self._incoming
        if key and self._keeps_versions:
            key = tuple(dict.fromkeys([*key, order.column.name]))
        elif key and self._target.checks_key:
            incoming = order.latest(incoming, key, self._connection)
        coverage = self._coverage
        scope = coverage.scope
        if not (coverage.is_complete or coverage.cut_row or coverage.withdrawn or self._drops_purged):
            # What lies before the start of a file needs no comparing, unless the file has a later version of it.
            recent = f"coalesce({order.sql} >= (SELECT min({order.sql}) FROM ({incoming})), false)"
            if count(f"SELECT 1 FROM ({self._held}) WHERE NOT {recent} LIMIT 1", self._connection):
                scope = f"{recent} OR EXISTS (FROM ({incoming}) AS other WHERE {agree(key)})" if key else recent
        compared = f"SELECT * FROM ({self._held}) AS own WHERE {scope}"
        others = f"SELECT * FROM ({self._held}) AS own WHERE ({scope}) IS NOT TRUE"
        columns = [column.name for column in self._stored if not column.is_bookkeeping]
        difference = compare(incoming, compared, self._connection)
        return MissingRows(difference, compared, others, columns, key, order, self._last, self._coverage)

    def _ask_for_key(self, missing: MissingRows, kept: str) -> None:
        """Stops a load whose new rows look like later versions of rows that would stay beside them."""
        if self._key or self._keeps_versions or KEY_QUESTION in self._answers or not missing.difference.added_rows:
            return
        column, connection = likely_key(self._earlier.columns), self._connection
        if column is None or column not in missing.columns:
            return
        again = count(matching(missing.difference.added, kept, [column]), connection)
        if again and all(is_unique(rows, [column], connection) for rows in (self._held, self._incoming)):
            text = (
                f"{again:,} of the new rows have a value of {column} that the table already has. Is {column} its key?"
            )
            raise QuestionError(f"{self._table.title} was not loaded. {text}", key_question(text, column))

    def _stage(self, missing: MissingRows, removed: str) -> LakeStaged:
        names = [column.name for column in self._stored]
        staged = stage_difference(
            missing.difference,
            removed,
            missing.key if missing.key and set(missing.key) <= set(names) else names,
            self._connection,
            order=f"{self._order.sql}, {listed(missing.key or names[:1])}",
            extra=LOADED_TODAY,
            partition_by=LOAD_DATE,
        )
        if not self._excluded:
            return staged
        rest = f"SELECT * EXCLUDE ({listed(sorted(self._excluded))}) FROM {staged.relation}"
        return self._connection.stage(rest, partition_by=LOAD_DATE)

    def _protect(self, staged: LakeStaged, gained: int) -> None:
        """Purged rows that an answer lets go do not count as lost, unless none are left."""
        rows = (self._target.dataset.rows or 0) + gained if staged.rows else 0
        if not self._target.accept:
            check_shrinkage(self._table.title, self._target.dataset, rows, self._target.settings.max_drop)

    def _purged(self, missing: MissingRows, kept: str, cursor: Cursor) -> tuple[int, Cursor]:
        """How many purged rows stay, and the cursor with the highest value and key among them."""
        [(rows, value, key)] = self._connection.fetch(
            f"SELECT count(*), {self._order.highest_sql} FILTER ({REASON} = '{MissingReason.OLD_VALUE}'), "
            f"max({missing.key_number}) FILTER ({REASON} = '{MissingReason.OLD_KEY}') "
            f"FROM ({kept}) WHERE {REASON} <> '{MissingReason.DELETED}'"
        ).rows
        return rows, replace(cursor, purged_value=value, purged_key=key)

    def _described(self, state: LoadState) -> LoadState:
        """Describe the load. The table also keeps the columns that no row of this load has."""
        state = self._target.described(self._table, state)
        new = state.columns if self._table.reading.rows else ()
        columns = {c.name: c for c in (*self._earlier.columns, *new) if c.name not in self._excluded}
        return replace(state, columns=tuple(columns.values()), primary_key=self._key)

    def _with_purge_question(self, state: LoadState, rows: int) -> LoadState:
        fact = f"{rows:,} of its rows are from the old end of the source, which no longer has them. They stay."
        if PURGED_QUESTION in self._answers:
            return replace(state, notes=(*state.notes, fact))
        asked = (*state.questions, Question(PURGED_QUESTION, f"{fact} Should they?", _PURGED_CHOICES))
        drop = "To drop them instead, run " + Remedy.ANSWER(self._target.dataset.name, f"{PURGED_QUESTION} drop") + "."
        # Files that hold only the latest rows are the usual reason to set a cursor, and are no cause for an alert.
        if self._coverage.is_complete:
            return replace(state, warnings=(*state.warnings, f"{fact} " + drop), questions=asked)
        return replace(state, notes=(*state.notes, fact), questions=asked)

    def _with_appended_question(self, state: LoadState) -> LoadState:
        if self._target.keeps_versions:
            return replace(state, notes=(*state.notes, "It keeps every version of a row, and a sum counts them all."))
        fact = (
            "It was only appended to until now, and holds earlier versions of rows, or rows that the source deleted. "
            "A sum counts them."
        )
        question = Question(APPENDED_QUESTION, f"{fact} Should it follow its source?", _APPENDED_CHOICES)
        warning = f"{fact} To settle it, see " + Remedy.QUESTIONS(self._target.dataset.name) + "."
        return replace(state, warnings=(*state.warnings, warning), questions=(*state.questions, question))
