"""What the names in a query's FROM clauses stand for: a WITH clause in scope, or a dataset."""

from collections.abc import Iterator

from sqlglot import exp

from northstar_pipeline.model.errors import SqlError
from northstar_pipeline.model.names import LAYERS_BY_WORD, SHARED, Ref
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.queries.parsing import line_of

_SCHEMAS = {word: layer.value for word, layer in LAYERS_BY_WORD.items()} | {SHARED: SHARED}


def dataset_tables(tree: exp.Expr, dialect: str) -> list[tuple[exp.Table, Ref]]:
    """Each mention of a dataset, in the order of the text. Refuses any other table."""
    named = (table for table in tree.find_all(exp.Table) if isinstance(table.this, (exp.Identifier, exp.Dot)))
    found = [(table, _ref(table)) for table in named if not _is_local(table, dialect)]
    return sorted(found, key=lambda pair: pair[0].this.meta_get("start") or 0)


def ref_named(schema: str, name: str) -> Ref | None:
    return Ref(_SCHEMAS[schema.lower()], name.lower()) if schema.lower() in _SCHEMAS else None


def find_cte(name: exp.Identifier, dialect: str) -> exp.CTE | None:
    """The WITH clause that the engine would take `name` for. Anything less strict lets a real table pass as one."""
    wanted = exact_name(name, dialect)
    for cte in _visible_ctes(name, dialect):
        alias = cte.args["alias"].this
        if not cte.args.get("scalar") and isinstance(alias, exp.Identifier) and exact_name(alias, dialect) == wanted:
            return cte
    return None


def from_items(node: exp.Expr) -> Iterator[exp.Expr]:
    """The tables, subqueries and generators that the columns of a SELECT can name."""
    first = node.this if isinstance(node, exp.Pivot) else (clause := node.args.get("from_")) and clause.this
    for item in [first, *(join.this for join in node.args.get("joins") or ())]:
        if item is not None:
            yield from _flattened(item)


def is_bracketed_join(item: exp.Expr) -> bool:
    while isinstance(item, exp.Subquery):
        if item.this.args.get("joins") and not isinstance(item.this, exp.Select):
            return True
        item = item.this
    return isinstance(item, exp.Table)


def _flattened(item: exp.Expr) -> Iterator[exp.Expr]:
    if isinstance(item, exp.Subquery) and not item.alias and is_bracketed_join(item):
        yield from _flattened(item.this)
    else:
        yield item
    for join in item.args.get("joins") or ():
        yield from _flattened(join.this)


def _visible_ctes(node: exp.Expr, dialect: str) -> Iterator[exp.CTE]:
    path = [node]
    while (parent := path[-1].parent) is not None:
        child = path[-1]
        if isinstance(parent, exp.With) and isinstance(child, exp.CTE):
            recursive = parent.args.get("recursive")
            if recursive and dialect == "postgres":
                yield from parent.expressions
            elif recursive and isinstance(child.this, exp.Union) and path[-3] is child.this.expression:
                yield child
            yield from reversed(parent.expressions[: child.index])
        elif (clause := parent.args.get("with_")) and clause is not child:
            yield from reversed(clause.expressions)
        path.append(parent)


def exact_name(name: exp.Identifier, dialect: str) -> bytes:
    """The name as the engine compares it. In bytes, because only the case of ASCII letters is folded."""
    written = name.name.encode(errors="replace")
    if dialect == "duckdb" or (dialect == "postgres" and not name.quoted):
        return written.lower()
    return written.upper() if dialect == "snowflake" and not name.quoted else written


def _is_local(table: exp.Table, dialect: str) -> bool:
    if table.args.get("db") or table.args.get("catalog") or not isinstance(table.this, exp.Identifier):
        return False
    is_dual = dialect in ("mysql", "snowflake") and table.name.lower() == "dual" and not table.this.quoted
    return is_dual or find_cte(table.this, dialect) is not None


def _ref(table: exp.Table) -> Ref:
    name, written = table.name, ".".join(part.name for part in table.parts)
    if table.args.get("catalog") or not isinstance(table.this, exp.Identifier):
        advice = (
            "has too many parts. A query reads one warehouse and writes layer.name; "
            "use " + Remedy.REPLICATE() + " to bring a lake table there."
        )
    elif ref := ref_named(table.db, name):
        return ref
    elif table.db:
        advice = (
            "is not a dataset. A query reads only raw.NAME, processed.NAME, results.NAME and shared.NAME; "
            + Remedy.LIST_DATASETS()
            + " lists them, and "
            + Remedy.REGISTER()
            + " adds a warehouse's table."
        )
    elif "." in name or "/" in name:
        advice = (
            "is not a dataset, and a query reads no files. "
            "Load a file with " + Remedy.ADD_FILES(filler="FILE") + ", and write layer.name."
        )
    else:
        advice = f"has no layer: write processed.{name.lower()}, or raw. or results. before the name."
    raise SqlError(f"Line {line_of(table)}: {written} " + advice)
