"""The few expressions that each engine spells in its own way. `{0}` stands for the operand."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Spelling:
    """One engine's expressions. `exact_text` compares character by character, whatever the column's collation.

    `quantile` takes a fraction as `{1}`; an engine without it sorts instead.
    """

    as_text: str = "CAST({0} AS VARCHAR)"
    exact_text: str = "{0}"
    comparable_other: str = "CAST({0} AS VARCHAR)"
    lower: str = "lower({0})"
    year: str = "EXTRACT(YEAR FROM {0})"
    finite_float: str | None = None
    finite_decimal: str | None = None
    finite_moment: str | None = None
    estimated_distinct: str = "count(DISTINCT {0})"
    quantile: str | None = None
    estimated_quantile: str | None = None


_NOT_SPECIAL = "{0} NOT IN ('NaN', 'Infinity', '-Infinity')"

SPELLINGS = {
    "duckdb": Spelling(
        finite_float="abs({0}) < CAST('Infinity' AS DOUBLE)",
        estimated_distinct="approx_count_distinct({0})",
        quantile="quantile_disc({0}, {1})",
        estimated_quantile="approx_quantile(CAST({0} AS DOUBLE), {1})",
    ),
    "postgres": Spelling(
        as_text="CAST({0} AS text)",
        exact_text='(CAST({0} AS text) COLLATE "C")',
        comparable_other="CAST({0} AS text)",
        lower='lower(CAST({0} AS text) COLLATE "default")',
        finite_float=_NOT_SPECIAL,
        finite_decimal=_NOT_SPECIAL,
        finite_moment="isfinite({0})",
        quantile="percentile_disc({1}) WITHIN GROUP (ORDER BY {0})",
    ),
    "mysql": Spelling(
        as_text="CAST({0} AS CHAR)",
        exact_text="(CONVERT({0} USING utf8mb4) COLLATE utf8mb4_0900_bin)",
        comparable_other="CAST({0} AS BINARY)",
        finite_moment="EXTRACT(MONTH FROM {0}) > 0 AND EXTRACT(DAY FROM {0}) > 0",
    ),
    "clickhouse": Spelling(
        as_text="toString({0})",
        exact_text="toString({0})",
        comparable_other="toString({0})",
        lower="lowerUTF8(toValidUTF8(toString({0})))",
        finite_float="isFinite({0})",
        estimated_distinct="uniq({0})",
        quantile="quantileExactLow({1})({0})",
        estimated_quantile="quantileTDigest({1})(toFloat64({0}))",
    ),
    "snowflake": Spelling(
        comparable_other="{0}",
        finite_float="abs({0}) < CAST('inf' AS DOUBLE)",
        estimated_distinct="approx_count_distinct({0})",
        quantile="percentile_disc({1}) WITHIN GROUP (ORDER BY {0})",
    ),
}
