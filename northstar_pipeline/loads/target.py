"""The raw table that a load writes, with the settings and the options of this load."""

from dataclasses import dataclass, replace
from functools import cached_property

from northstar_pipeline.lake.connection import LakeConnection
from northstar_pipeline.lake.layout import LOAD_DATE
from northstar_pipeline.lake.staging import LakeStaged
from northstar_pipeline.loads.cursors import LOADED_TODAY
from northstar_pipeline.loads.exclusions import excluded_columns, is_excluded, without_excluded
from northstar_pipeline.loads.files.fingerprints import digest_of
from northstar_pipeline.loads.keys import KEY_QUESTION, NO_KEY, WHOLE_ROW
from northstar_pipeline.loads.named_table import NamedTable
from northstar_pipeline.loads.nested.columns import with_nested_columns
from northstar_pipeline.loads.partitions import DATE_COLUMN, plan_partitions
from northstar_pipeline.loads.reading import Reading
from northstar_pipeline.model.datasets import Dataset
from northstar_pipeline.model.loads import Cursor, LoadState
from northstar_pipeline.model.naming import normalize_name
from northstar_pipeline.model.source_settings import SourceSettings

APPENDED_QUESTION = "appended"
PURGED_QUESTION = "purged"


@dataclass(frozen=True)
class Loaded:
    staged: LakeStaged
    state: LoadState
    # False when the rows are known to be the published ones, and only the state is new.
    has_new_rows: bool = True


@dataclass(frozen=True)
class StagedReplacement:
    """A source's rows, staged in place of all that the table holds. `rows` selects them again."""

    staged: LakeStaged
    rows: str
    partition_column: str | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class LoadTarget:
    """A load's table. `accept` lets a refused load through. With `force` too, it drops the rows that only it has."""

    connection: LakeConnection
    settings: SourceSettings
    dataset: Dataset
    accept: bool = False
    force: bool = False
    # Files of a set whose rows the cleaned table did not take. If one leaves, so do its rows.
    rejected: frozenset[str] = frozenset()

    @property
    def earlier(self) -> LoadState | None:
        return self.dataset.published.stamp.load if self.dataset.published else None

    @cached_property
    def head(self) -> str:
        """Selects the published rows."""
        return f"SELECT * FROM {self.connection.head()}"

    @property
    def starts_over(self) -> bool:
        return (self.accept and self.force) or not self.dataset.rows

    @property
    def cursor(self) -> Cursor | None:
        """The cursor to go on from, if the settings still name the one that the table was loaded with."""
        earlier, wanted = self.earlier, self.settings.cursor
        if not (wanted and earlier and earlier.cursor) or self.starts_over:
            return None
        names = {column.name for column in earlier.columns if column.source_name == earlier.cursor.column}
        return earlier.cursor if wanted == earlier.cursor.column or normalize_name(wanted) in names else None

    @property
    def base(self) -> LoadState | None:
        """The state of the published rows, if reading only what changed gives the same table as reading all."""
        earlier = self.earlier
        if earlier is None or self.force or self.starts_over or earlier.settings_digest != digest_of([], self.settings):
            return None
        return None if any(column.name == DATE_COLUMN for column in self.dataset.columns) else earlier

    @property
    def partition_by(self) -> str | None:
        """The column that the published files are split by, in a table that has a `base`."""
        return LOAD_DATE if self.settings.cursor else self.earlier.partition_column if self.earlier else None

    @property
    def declared_key(self) -> tuple[str, ...]:
        """The key that the settings name, or that an answer confirmed."""
        answer = self.settings.answers.get(KEY_QUESTION, NO_KEY)
        return self.settings.primary_key or (() if answer in (NO_KEY, WHOLE_ROW) else (answer,))

    @property
    def checks_key(self) -> bool:
        """A database checks its own key."""
        return bool(self.declared_key)

    @property
    def keeps_versions(self) -> bool:
        wanted = self.settings.keep_versions
        return self.settings.answers.get(APPENDED_QUESTION) == "keep" if wanted is None else wanted

    @property
    def drops_purged(self) -> bool:
        return self.settings.answers.get(PURGED_QUESTION) == "drop"

    @property
    def reads_in_place(self) -> bool:
        """Rows that are read in place are checked once they are staged, and a total's label may be in any column."""
        return not self.settings.exclude_columns

    def unchanged(self, digest: str) -> LoadState | None:
        """The earlier state, if the source and the settings still have its digest."""
        return self.earlier if not self.force and self.earlier and self.earlier.digest == digest else None

    def named(self, title: str, reading: Reading) -> NamedTable:
        """Settings overrule what the reader found."""
        reading = with_nested_columns(reading, self.earlier, self.connection, afresh=self.force and not self.cursor)
        table = NamedTable.of(
            title, without_excluded(reading, self.settings) if reading.sparse else reading, self.earlier
        )
        reading = table.reading
        if self.settings.decimal_comma is not None:
            reading = replace(reading, hints_decimal_comma=self.settings.decimal_comma)
        if self.declared_key and reading.rows:
            key = tuple(table.column("primary_key", name).source_name for name in self.declared_key)
            reading = replace(reading, primary_key=key)
        return replace(table, reading=reading)

    def described(self, table: NamedTable, state: LoadState) -> LoadState:
        """Describe the load. With a cursor, raw is partitioned by load date, and only processed by `partition_by`."""
        wanted = self.settings.partition_by
        column = self.earlier.partition_column if self.earlier and not table.reading.rows else None
        if wanted and table.reading.rows:
            column = table.column("partition_by", wanted).name
        return replace(
            table.described(state),
            partition_column=column,
            settings_digest=digest_of([], self.settings),
            excluded=self._excluded,
        )

    @property
    def _excluded(self) -> tuple[str, ...]:
        if self.earlier is None:
            return ()
        still = {name for name in self.earlier.excluded if is_excluded(self.settings, name)}
        return tuple(sorted(still | excluded_columns(self.earlier.columns, self.settings)))

    def stage_whole(self, table: NamedTable, *, partitioned: bool = True) -> StagedReplacement:
        names = ", ".join(table.selected)
        if self.settings.cursor:
            staged = self.connection.stage(f"SELECT *, {LOADED_TODAY} FROM ({table.sql})", partition_by=LOAD_DATE)
            return StagedReplacement(staged, f"SELECT {names} FROM {staged.relation}")
        plan = plan_partitions(table, self.settings.partition_by if partitioned else "", self.connection)
        staged = self.connection.stage(plan.sql, partition_by=plan.by)
        return StagedReplacement(staged, f"SELECT {names} FROM {staged.relation}", plan.column, plan.notes)
