"""Why a source no longer has some rows of a table with a cursor: they were replaced, deleted or purged."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from northstar_pipeline.loads.cursors import CursorOrder, row_digest
from northstar_pipeline.loads.merge import RowDifference, agree, matching
from northstar_pipeline.model.loads import FILE_COLUMN, Cursor
from northstar_pipeline.model.sqltext import quote_name, quote_text

REASON = "_ns_reason"


class MissingReason(StrEnum):
    REPLACED = "replaced"
    DELETED = "deleted"
    # It is older, by cursor or by key, than every row that the source still has.
    OLD_VALUE = "old_value"
    OLD_KEY = "old_key"
    # The same, within its own file of a set, which may have left.
    OLD_IN_FILE = "old_in_file"


@dataclass(frozen=True)
class Coverage:
    """What is known of the source beyond the rows that were read."""

    # It is a database, which has every row. A file or an API may hold only the latest.
    is_complete: bool = False
    # It was asked only for recent rows, so nothing is known of the older ones.
    is_recent: bool = False
    # A condition on the table's rows. Those that fail it were not read, and are known to be unchanged.
    scope: str = "true"
    # It is a set of files, each of which has an old end of its own.
    is_set: bool = False
    # Files of the set whose rows are to leave with them.
    withdrawn: tuple[str, ...] = ()
    # The digest of a row whose line has since been written to its end.
    cut_row: str | None = None


@dataclass(frozen=True)
class MissingRows:
    """The rows that a source lacks. `compared` selects the rows that were compared with it, and `others` the rest."""

    difference: RowDifference
    compared: str
    others: str
    columns: Sequence[str]
    key: Sequence[str]
    order: CursorOrder
    last: Cursor
    coverage: Coverage

    @property
    def key_number(self) -> str:
        return f"TRY_CAST(CAST({quote_name(self.key[0])} AS VARCHAR) AS BIGINT)" if self.key else "CAST(NULL AS BIGINT)"

    @property
    def with_reasons(self) -> str:
        """Selects each missing row, followed by its `MissingReason`."""
        # A file that lacks most of the rows in its span holds recent changes, and is no copy of the whole.
        is_doubtful = f"count(*) FILTER ({REASON} = '{MissingReason.DELETED}') OVER () > _ns_survivors"
        return f"""
            WITH {self._bounds}, {self._edited_values},
            judged AS (
                SELECT own.*, _ns_survivors, CASE
                    WHEN {self._is_replaced} THEN '{MissingReason.REPLACED}'
                    WHEN {self._is_old_in_file} THEN '{MissingReason.OLD_IN_FILE}'
                    WHEN {self._is_old} THEN '{MissingReason.OLD_VALUE}'
                    WHEN {self._has_old_key} THEN '{MissingReason.OLD_KEY}'
                    ELSE '{MissingReason.DELETED}'
                END AS {REASON}
                FROM (SELECT *, {self._position} FROM ({self.difference.missing})) AS own, _ns_bounds
            )
            SELECT * EXCLUDE (_ns_at, _ns_key, _ns_survivors, {REASON}), CASE
                WHEN {not self.coverage.is_complete} AND {REASON} = '{MissingReason.DELETED}' AND {is_doubtful}
                THEN '{MissingReason.OLD_VALUE}' ELSE {REASON}
            END AS {REASON}
            FROM judged"""

    @property
    def _position(self) -> str:
        return f"{self.order.sql} AS _ns_at, {self.key_number} AS _ns_key"

    @property
    def survivors(self) -> str:
        """Selects the table's rows that the source still has. A changed row in a file does not count as one."""
        is_complete = self.coverage.is_complete
        identity = self.columns if not self.key else self.key if is_complete else [*self.key, self.order.column.name]
        survivors = matching(self.compared, self.difference.incoming, identity)
        return f"{survivors} UNION ALL {self.others}" if is_complete else survivors

    @property
    def _bounds(self) -> str:
        return f"""
            _ns_bounds AS (
                SELECT min(_ns_at) AS _ns_lowest, min(_ns_key) AS _ns_lowest_key, count(*) AS _ns_survivors,
                    (SELECT max({self.order.sql}) FROM ({self.compared})) AS _ns_highest
                FROM (SELECT {self._position} FROM ({self.survivors}))
            )"""

    @property
    def _edited_values(self) -> str:
        """The cursor values that have as many rows as before, with no gap between them and the unchanged rows.

        Without a key, a missing row with such a value was edited. A file that starts at the table's last value is the
        next of a series, and says nothing of the rows that it lacks there.
        """
        at, incoming = self.order.sql, self.difference.incoming
        return f"""
            _ns_counts AS (
                SELECT _ns_at, sum(n) >= 0 AS is_full FROM (
                    SELECT {at} AS _ns_at, -1 AS n FROM ({self.compared}) UNION ALL SELECT {at}, 1 FROM ({incoming})
                ) GROUP BY 1
            ),
            _ns_edited AS (
                SELECT _ns_at FROM _ns_counts, _ns_bounds
                WHERE is_full AND ({self.coverage.is_complete} OR (
                    (SELECT min({at}) FROM ({incoming})) < _ns_highest AND _ns_at > ALL (
                        SELECT gap._ns_at FROM _ns_counts AS gap, _ns_bounds AS bounds
                        WHERE NOT gap.is_full AND gap._ns_at <= coalesce(bounds._ns_lowest, bounds._ns_highest)
                    )
                ))
            )"""

    @property
    def _is_replaced(self) -> str:
        if self.key:
            tests = [f"EXISTS (FROM ({self.difference.incoming}) AS other WHERE {agree(self.key)})"]
        else:
            tests = [
                f"EXISTS (FROM ({self.difference.added}) AS other WHERE {agree(self.columns)})",
                "_ns_at IN (FROM _ns_edited)",
            ]
        tests += [f"{FILE_COLUMN} = {quote_text(path)}" for path in self.coverage.withdrawn]
        if self.coverage.cut_row:
            tests.append(f"{row_digest(self.last.identity)} = {quote_text(self.coverage.cut_row)}")
        return " OR ".join(tests)

    @property
    def _is_old_in_file(self) -> str:
        if not self.coverage.is_set:
            return "false"
        starts = f"SELECT {FILE_COLUMN}, min({self.order.sql}) AS start FROM ({self.difference.incoming}) GROUP BY 1"
        return f"NOT EXISTS (FROM ({starts}) AS other WHERE {agree([FILE_COLUMN])} AND other.start < own._ns_at)"

    @property
    def _is_old(self) -> str:
        """Rows that were purged earlier stay so, even if an older row arrives later."""
        tests = ["_ns_lowest IS NULL", "_ns_at < _ns_lowest", f"_ns_at <= {self.order.of(self.last.purged_value)}"]
        if not self.coverage.is_complete:
            # A file may start in the middle of the rows that have its lowest value.
            tests.append("_ns_at = _ns_lowest AND (_ns_key > _ns_lowest_key AND _ns_lowest < _ns_highest) IS NOT TRUE")
        return " OR ".join(tests)

    @property
    def _has_old_key(self) -> str:
        earlier = self.last.purged_key
        return "_ns_key < _ns_lowest_key" + ("" if earlier is None else f" OR _ns_key <= {earlier}")
