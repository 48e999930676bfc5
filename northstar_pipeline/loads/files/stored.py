"""A table's rows in a scratch file, and the queries that let DuckDB look through a long one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from northstar_pipeline.lake.connection import LakeConnection
from northstar_pipeline.loads.files.cells import VALUES, CellKind, column_of
from northstar_pipeline.loads.files.columns import Amount, Columns, RecordRun
from northstar_pipeline.loads.files.fields import Row
from northstar_pipeline.loads.files.labels import TOTAL_INSIDE
from northstar_pipeline.model.sqltext import quote_text

SAMPLE_SIZE = 300
_COLUMNS_WEIGHED = 80
_LARGEST = 200
_MOST_CANDIDATES = 200_000


@dataclass(frozen=True)
class Stored:
    """Rows in a scratch file. `columns` are its columns of text, and `line` gives each row's line in the source."""

    connection: LakeConnection
    relation: str
    columns: Sequence[str]
    count: int
    line: str

    def rows(self, where: str = "true", limit: int | None = None) -> list[Row]:
        """Of a very wide table, the last cell stands for all the columns from there on."""
        first, rest = self.columns[:_COLUMNS_WEIGHED], self.columns[_COLUMNS_WEIGHED:]
        return self._fetch([*first, *([f"left(concat_ws(' ', {', '.join(rest)}), 100)"] if rest else [])], where, limit)

    def whole_rows(self, lines: Iterable[int]) -> dict[int, Row]:
        return {row.line: row for row in self._fetch(self.columns, self.among(lines), None)}

    def among(self, lines: Iterable[int]) -> str:
        return f"{self.line} IN (SELECT unnest({quote_text(str(sorted(lines)))}::BIGINT[]))"

    def signs_of_totals(self, columns: Columns, sample: Sequence[Row]) -> tuple[bool, bool]:
        """In one pass over a few columns: whether a row looks like a total, and whether a few outweigh the others."""
        by_kind = {"." in "".join(column_of(sample, amount.index)): amount for amount in columns.amounts}
        sizes = [f"abs({self._number(amount)})" for amount in by_kind.values()]
        few = max(min(_LARGEST, self.count // 50), 1)
        outweigh = " OR ".join(f"list_sum(max({size}, {few})) > 0.24 * sum({size})" for size in sizes)
        odd = " OR ".join(f"bool_or({test})" for test in self._oddities(columns, sample))
        query = f"SELECT {odd}, {outweigh} FROM {self.relation}"
        [(looks_odd, is_uneven)] = self.connection.fetch(query).rows
        return bool(looks_odd), bool(is_uneven)

    def outline(self, columns: Columns, sample: Sequence[Row]) -> tuple[list[Row], list[RecordRun]]:
        """The rows that could be totals, and the sums of the runs of plain records between them."""
        numbers = [self._number(amount) for amount in columns.amounts]
        picks = [f"min({self.line}, 8)", f"max({self.line}, 8)"]
        picks += [f"arg_max({self.line}, abs({number}), {_LARGEST})" for number in numbers]
        odd = f"SELECT {self.line} FROM {self.relation} WHERE {' OR '.join(self._oddities(columns, sample))}"
        picked = f"SELECT unnest(flatten([{', '.join(picks)}])) FROM {self.relation}"
        found = self.connection.fetch(f"{picked} UNION ALL ({odd} LIMIT {_MOST_CANDIDATES})")
        lines = sorted({line for (line,) in found.rows})
        values = ", ".join(f"{number} AS n{index}" for index, number in enumerate(numbers))
        runs = self.connection.fetch(
            f"SELECT min(records.place), count(*), {', '.join(f'fsum(n{index})' for index in range(len(numbers)))} "
            f"FROM (SELECT {self.line} AS place, {values} FROM {self.relation}) AS records "
            f"ASOF JOIN (SELECT unnest({quote_text(str(lines))}::BIGINT[]) AS place) AS picked "
            "ON records.place >= picked.place WHERE records.place <> picked.place GROUP BY picked.place"
        )
        return self.rows(self.among(lines)), [RecordRun(line, count, sums) for line, count, *sums in runs.rows]

    def _fetch(self, cells: Sequence[str], where: str, limit: int | None) -> list[Row]:
        found = self.connection.fetch(
            f"SELECT {self.line}, {', '.join(cells)} FROM {self.relation} WHERE {where}", limit
        )
        return sorted(
            (Row(line, [cell or "" for cell in cells]) for line, *cells in found.rows), key=lambda row: row.line
        )

    def _oddities(self, columns: Columns, sample: Sequence[Row]) -> list[str]:
        """A word for "total", a key that is missing, or a word where a date or a number should be."""
        keys = [column for column in columns.keys if column < _COLUMNS_WEIGHED]
        texts = [self.columns[column] for column in keys if columns.kinds[column] is CellKind.TEXT]
        # Unlike regexp_matches, this runs once for each value in a column's dictionary, if it stands on its own.
        tests = [f"regexp_extract({text}, {quote_text(TOTAL_INSIDE)}, 0, 'i') <> ''" for text in texts[:3]]
        for column in keys[:1]:
            if sum(map(bool, column_of(sample, column))) > 0.6 * len(sample):
                tests.append(f"{self.columns[column]} IS NULL")
            if columns.kinds[column] in VALUES and all(cell < "A" for cell in column_of(sample, column)[2:]):
                tests.append(f"{self.columns[column]} >= 'A'")
        return tests or ["false"]

    def _number(self, amount: Amount) -> str:
        """Write SQL for an amount. It tries a plain cast first, since a pattern is slow."""
        cell, mark = self.columns[amount.index], amount.decimal_mark
        plain = f"replace({cell}, ',', '')" if mark == "." else f"replace(replace({cell}, '.', ''), ',', '.')"
        digits = f"replace(regexp_replace({cell}, '[^0-9{mark}]', '', 'g'), ',', '.')"
        signed = f"TRY_CAST({digits} AS DOUBLE) * if(regexp_matches({cell}, '[-(−–△▲]|DR'), -1, 1)"
        return f"coalesce(TRY_CAST({plain} AS DOUBLE), {signed})"
