"""Putting real relations in the place of dataset names, and leaving the rest of the text as the user wrote it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from sqlglot import exp

from northstar_pipeline.model.errors import NotFoundError
from northstar_pipeline.model.names import Ref
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.model.sqltext import quote_name
from northstar_pipeline.queries.parsing import parse
from northstar_pipeline.queries.references import dataset_tables, from_items, ref_named


@dataclass(frozen=True)
class _Mention:
    """A column that names its dataset, as `orders.amount` or `processed.orders.amount`."""

    table: exp.Table
    qualifier: list[exp.Expr]
    shadowed: bool


def bind(sql: str, dialect: str, relations: Mapping[Ref, str]) -> str:
    """`sql` without its semicolon, reading `relations`: quoted names, or subqueries in brackets. It guards nothing."""
    tree, text = parse(sql, dialect)
    tables = dataset_tables(tree, dialect)
    mentions = [mention for column in tree.find_all(exp.Column) if (mention := _mention(column))]
    shadowed = {id(mention.table) for mention in mentions if mention.shadowed}
    edits, aliases = [], {}
    for table, ref in tables:
        if ref not in relations:
            raise NotFoundError(
                f"The query reads {ref}, which is not one of its inputs. " + Remedy.LIST_DATASETS() + " lists them."
            )
        start, end = _span(table.parts)
        alias = text[slice(*_span([table.this]))]
        if id(table) in shadowed or _has_namesake(table):
            alias = quote_name(f"_ns_{ref.schema}_{ref.name}", dialect)
        aliases[id(table)] = alias
        edits.append((start, end, relations[ref] if table.alias else f"{relations[ref]} AS {alias}"))
    edits += [(*_span(mention.qualifier), aliases[id(mention.table)]) for mention in mentions]
    return _edited(text, edits)


def _mention(column: exp.Column) -> _Mention | None:
    parts: list[exp.Expr] = list(column.parts)
    if len(parts) > 2 and (ref := ref_named(parts[0].name, parts[1].name)):
        shadowed = False
        for items in _scopes(column):
            namesakes = [item for item in items if item.alias_or_name.lower() == ref.name]
            for item in namesakes:
                if isinstance(item, exp.Table) and _unaliased_ref(item) == ref:
                    return _Mention(item, parts[:2], shadowed)
            shadowed = shadowed or bool(namesakes)
    if len(parts) > 1:
        for items in _scopes(column):
            match [item for item in items if item.alias_or_name.lower() == parts[0].name.lower()]:
                case [exp.Table() as table] if _unaliased_ref(table):
                    return _Mention(table, parts[:1], shadowed=False)
                case [_, *_]:
                    return None
    return None


def _scopes(node: exp.Expr) -> Iterator[list[exp.Expr]]:
    """The FROM items that `node` can see, innermost first."""
    while node.parent is not None:
        child, node = node, node.parent
        if isinstance(node, (exp.Select, exp.Pivot)) and child.arg_key != "with_":
            yield list(from_items(node))
        elif isinstance(node, exp.Subquery) and isinstance(node.this, exp.Table):
            yield [node.this, *from_items(node.this)]


def _has_namesake(table: exp.Table) -> bool:
    """Whether its FROM clause has another item of its name, as in `raw.orders JOIN processed.orders`."""
    items = next(_scopes(table), [])
    return any(item is not table and item.alias_or_name.lower() == table.name.lower() for item in items)


def _unaliased_ref(table: exp.Table) -> Ref | None:
    return None if table.alias else ref_named(table.db, table.name)


def _span(parts: list[exp.Expr]) -> tuple[int, int]:
    return parts[0].meta["start"], parts[-1].meta["end"] + 1


def _edited(text: str, edits: list[tuple[int, int, str]]) -> str:
    pieces, position = [], 0
    for start, end, replacement in sorted(set(edits)):
        pieces += [text[position:start], replacement]
        position = end
    return "".join([*pieces, text[position:]])
