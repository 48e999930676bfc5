"""What profiles use, and no query that is published may: each engine gives its own hashes, estimates and list order."""

from northstar_pipeline.warehouses.spark.translation.forms import Signature, by_name

FUNCTIONS = by_name(
    (
        Signature("hash", "any*", "xxhash64({all})"),
        Signature("list_distinct", "list", "array_distinct(array_compact({0}))"),
        Signature("array_length", "list", "size({0})"),
        Signature("&", "int int", "{0} & {1}"),
        Signature("<<", "int int", "shiftleft({0}, CAST({1} AS INT))"),
        Signature(">>", "int int", "shiftright({0}, CAST({1} AS INT))"),
        Signature("bit_count", "int", "bit_count({0})"),
    )
)
AGGREGATES = {
    "array_agg": "collect_list({0})",
    "bit_or": "bit_or({0})",
    "approx_count_distinct": "approx_count_distinct({0})",
    "approx_quantile": "percentile_approx({0}, CAST({1} AS DOUBLE))",
    "quantile_disc": "percentile_disc({1}) WITHIN GROUP (ORDER BY {0})",
}
