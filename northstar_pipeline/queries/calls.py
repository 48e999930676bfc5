"""The functions that a query may call: those in `functions/<dialect>.txt`, which compute from their arguments alone."""

from difflib import get_close_matches
from functools import cache
from importlib.resources import files

from sqlglot import exp

from northstar_pipeline.model.errors import SqlError
from northstar_pipeline.queries.parsing import called_name, line_of

_SYNTAX = {"all", "any", "array", "cast", "exists", "extract", "grouping", "row", "some", "unnest"}
_GENERATORS = {
    "duckdb": {"range", "generate_series", "unnest", "repeat", "json_each", "json_tree"},
    "mysql": {"json_table"},
    "clickhouse": {"numbers", "zeros", "generate_series", "generateseries", "values"},
    "snowflake": {"flatten", "generator", "split_to_table", "strtok_split_to_table"},
}
_TAKING_LAMBDAS = {
    *("arrayall", "arrayavg", "arraycompact", "arraycount", "arraycumsum", "arraycumsumnonnegative", "arraydifference"),
    *("arrayexists", "arrayfill", "arrayfilter", "arrayfirst", "arrayfirstindex", "arrayfirstornull", "arrayfold"),
    *("arraylast", "arraylastindex", "arraylastornull", "arraymap", "arraymax", "arraymin", "arraypartialreversesort"),
    *("arraypartialsort", "arrayproduct", "arrayreversefill", "arrayreversesort", "arrayreversesplit", "arraysort"),
    *("arraysplit", "arraysum", "mapall", "mapapply", "mapexists", "mapfilter", "mappartialreversesort"),
    *("mappartialsort", "mapreversesort", "mapsort"),
}
_COMBINATORS = (
    *("if", "array", "map", "simplestate", "state", "merge", "foreach", "distinct", "ordefault", "ornull"),
    *("resample", "argmin", "argmax"),
)
_CLOCK_NODES = (exp.CurrentDate, exp.CurrentTime, exp.CurrentTimestamp, exp.CurrentDatetime)
_CLOCK_WORDS = {"current_date", "current_time", "current_timestamp", "localtime", "localtimestamp"}
_CLOCK_WORDS |= {"utc_date", "utc_time", "utc_timestamp"}
_CLOCK_CALLS = _CLOCK_WORDS | {
    *("now", "now64", "nowinblock", "nowinblock64", "today", "yesterday", "ago", "curdate", "curtime", "sysdate"),
    *("getdate", "systimestamp", "utctimestamp", "timeofday", "clock_timestamp", "statement_timestamp"),
    *("transaction_timestamp", "get_current_time", "get_current_timestamp"),
    *("current_localtime", "current_localtimestamp"),
}
# These count from now when they are given one argument fewer.
_CLOCK_BY_ARGUMENTS = {"age": 1, "unix_timestamp": 0}
_POSTGRES_CLOCK_TEXTS = {"now", "today", "tomorrow", "yesterday"}
_RANDOM_PREFIXES = ("rand", "generateuuid", "generateulid", "uuidv", "gen_random")
_RANDOM_CALLS = {
    *("uuid", "uuid_short", "uuid_string", "reservoir_quantile", "array_shuffle", "array_sample", "arrayshuffle"),
    *("arraypartialshuffle", "arrayrandomsample", "grouparraysample"),
}


def check_call(node: exp.Expr, dialect: str) -> None:
    name = called_name(node)
    if name is None:
        name = _passed_function(node) if dialect == "clickhouse" else None
    if name is None or (dialect == "snowflake" and _wraps_a_generator(node, name)):
        return
    if _is_qualified(node, dialect):
        reason = f"a function in a schema may be a user's own. Call the built-in {name}() without the schema."
    elif _is_quoted(node) and dialect in ("postgres", "mysql", "snowflake"):
        reason = f"a quoted function may be a user's own. Call the built-in {name}() without quotes."
    elif _is_table(node) and dialect in _GENERATORS:
        if name.lower() in _GENERATORS[dialect]:
            return
        reason = f"{name}() is not allowed in FROM. A query reads only datasets: write layer.name."
    elif _is_allowed(name.lower(), dialect):
        return
    else:
        similar = get_close_matches(name.lower(), allowed_functions(dialect), n=1, cutoff=0.8)
        reason = (
            f"the function {name}() is unknown or not allowed. A query may call only built-in functions that "
            f"compute from their arguments. {f'Did you mean {similar[0]}()?' if similar else 'Use one of those.'}"
        )
    raise SqlError(f"Line {line_of(node)}: {reason}")


def reads_clock(node: exp.Expr, dialect: str) -> bool:
    if isinstance(node, (*_CLOCK_NODES, exp.Localtime, exp.Localtimestamp)):
        return True
    if isinstance(node, exp.Column):
        return not node.table and not node.this.args.get("quoted") and node.name.lower() in _CLOCK_WORDS
    if isinstance(node, exp.Literal):
        return dialect == "postgres" and node.name.strip().lower() in _POSTGRES_CLOCK_TEXTS
    name = (called_name(node) or "").lower()
    return name in _CLOCK_CALLS or _CLOCK_BY_ARGUMENTS.get(name) == len(node.expressions) + _is_chained(node)


def is_volatile(node: exp.Expr) -> bool:
    name = (called_name(node) or "").lower()
    is_sample = isinstance(node, exp.TableSample) and not node.args.get("seed")
    return is_sample or name in _RANDOM_CALLS or name.startswith(_RANDOM_PREFIXES)


@cache
def allowed_functions(dialect: str) -> frozenset[str]:
    listing = (files(__package__) / "functions" / f"{dialect}.txt").read_text(encoding="utf-8")
    lines = (line for line in listing.splitlines() if not line.startswith("#"))
    return frozenset(_SYNTAX.union(*(line.lower().split() for line in lines)))


def _is_allowed(name: str, dialect: str) -> bool:
    if name in allowed_functions(dialect):
        return True
    suffixes = _COMBINATORS if dialect == "clickhouse" else ()
    return any(name.endswith(suffix) and _is_allowed(name.removesuffix(suffix), dialect) for suffix in suffixes)


def _is_table(call: exp.Expr) -> bool:
    if isinstance(call.parent, exp.Anonymous):
        return call.parent.name.lower() == "table"
    return isinstance(call.parent, (exp.Table, exp.TableFromRows, exp.Lateral)) and call.arg_key == "this"


def _is_chained(call: exp.Expr) -> bool:
    return isinstance(call.parent, exp.Dot) and call.arg_key == "expression"


def _is_qualified(call: exp.Expr, dialect: str) -> bool:
    holder = call.parent
    if isinstance(holder, exp.Table):
        return call.arg_key == "this" and bool(holder.args.get("db"))
    while isinstance(holder, (exp.Window, exp.Filter, exp.WithinGroup, exp.IgnoreNulls)) and call.arg_key == "this":
        call, holder = holder, holder.parent
    if holder is None or not _is_chained(call):
        return False
    if dialect == "postgres" and holder.this.name == "pg_catalog":
        return False
    # In DuckDB, `name.upper()` is `upper(name)`.
    return _is_table(holder) or dialect != "duckdb"


def _is_quoted(call: exp.Expr) -> bool:
    return isinstance(call, exp.Anonymous) and isinstance(call.this, exp.Identifier) and call.this.quoted


def _wraps_a_generator(call: exp.Expr, name: str) -> bool:
    """Whether it is like `TABLE(flatten(...))`. Around anything but a call, that reads the table that a text names."""
    return name.lower() == "table" and len(call.expressions) == 1 and called_name(call.expressions[0]) is not None


def _passed_function(node: exp.Expr) -> str | None:
    """Return a function that is passed by bare name, as ClickHouse allows after APPLY and in place of a lambda."""
    if isinstance(node, exp.Apply) and not isinstance(node.expression, (exp.Lambda, exp.Func)):
        return node.text("expression")
    if isinstance(node, exp.Column) and node.parent and node.index == 0 and len(node.parent.expressions) > 1:
        return node.name if (called_name(node.parent) or "").lower() in _TAKING_LAMBDAS else None
    return None
