"""What comparing rows needs of each engine. `{0}` stands for the operand."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Engine:
    """One engine's SQL. `row_hash` gives 64 bits for a list of `hashed` values, and tells NULL from every value.

    `decimal` holds `most_digits` digits, and takes its scale as `{1}`.
    """

    row_hash: str = "hash({0})"
    hashed: str = "{0}"
    double: str = "CAST({0} AS DOUBLE)"
    decimal: str = "CAST({0} AS DECIMAL(38, {1}))"
    most_digits: int = 38
    timestamp: str = "CAST({0} AS TIMESTAMP)"
    summed: str = "{0}"

    def hash(self, values: Sequence[str]) -> str:
        return self.row_hash.format(", ".join(map(self.hashed.format, values)))


ENGINES = {
    # DuckDB's hash of several values is not mixed well enough in its last step to be added up.
    "duckdb": Engine(row_hash="hash(hash({0}))"),
    "postgres": Engine(
        row_hash='hashtextextended(CAST(ROW({0}) AS text) COLLATE "C", 0)',
        double="CAST({0} AS double precision)",
        decimal="trim_scale(CAST({0} AS numeric))",
        most_digits=1_000,
    ),
    "mysql": Engine(
        row_hash="CAST(CONV(LEFT(SHA2(CONCAT_WS(',', {0}), 256), 16), 16, 10) AS UNSIGNED)",
        hashed="COALESCE(HEX(CAST({0} AS BINARY)), '-')",
        decimal="CAST({0} AS DECIMAL(65, {1}))",
        most_digits=65,
        timestamp="CAST({0} AS DATETIME(6))",
    ),
    "clickhouse": Engine(
        row_hash="sipHash64(toString(tuple({0})))",
        double="toFloat64({0})",
        decimal="toDecimal256({0}, {1})",
        most_digits=76,
        timestamp="toDateTime64({0}, 6, 'UTC')",
        # Its sums wrap around without an error.
        summed="toDecimal256({0}, {1})",
    ),
    "snowflake": Engine(timestamp="CAST({0} AS TIMESTAMP_NTZ)"),
}
