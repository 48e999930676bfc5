"""The SELECT lists of a query, cut into items that keep their own comments and spacing."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from sqlglot import Dialect
from sqlglot.tokenizer_core import Token, TokenType

from northstar_pipeline.model import expansions
from northstar_pipeline.model.names import LAYERS_BY_WORD
from northstar_pipeline.model.sqltext import quote_name

_OPENING = (TokenType.L_PAREN, TokenType.L_BRACKET, TokenType.L_BRACE)
_CLOSING = (TokenType.R_PAREN, TokenType.R_BRACKET, TokenType.R_BRACE)
_ENDING = (TokenType.FROM, TokenType.ORDER_BY, TokenType.SEMICOLON)
_NAMES = (TokenType.VAR, TokenType.IDENTIFIER)
_VALUE_ENDS = (*_CLOSING, *_NAMES, TokenType.END, TokenType.STRING, TokenType.NUMBER)


@dataclass(frozen=True)
class Item:
    """As it is written: `lead`, `body`, `trail`, its comma, and the `remark` on the rest of that line.

    `name` is in lower case, and empty where the item has none. A star has `replacements` if it has a REPLACE clause.
    """

    lead: str
    body: str
    name: str = ""
    expression: str = ""
    trail: str = ""
    remark: str = ""
    star: bool = False
    replacements: "ItemList | None" = None

    @property
    def comment(self) -> str:
        lines = (line.strip() for line in (self.lead if self.lead.strip() else self.remark).splitlines())
        return " ".join(filter(None, (line.removesuffix("*/").lstrip("-/* ").strip() for line in lines)))


@dataclass(frozen=True)
class ItemList:
    """A SELECT list. `start` and `end` are its place in the query or its star's body. `tail` follows the last item."""

    start: int
    end: int
    items: tuple[Item, ...]
    tail: str
    reads_table: bool = False

    @property
    def named(self) -> dict[str, Item]:
        nested = [inner for item in self.items if item.replacements for inner in item.replacements.items]
        return {item.name: item for item in (*nested, *self.items) if item.name}

    def text(self) -> str:
        written, remark = [], ""
        for place, item in enumerate(self.items, start=1):
            comma = "," * (place < len(self.items))
            written.append(_below(remark, item.lead) + item.body + item.trail + comma + item.remark)
            remark = item.remark
        return "".join(written) + _below(remark, self.tail)


@lru_cache(maxsize=8)
def select_lists(sql: str) -> tuple[ItemList, ...]:
    """In the order of the text, for a query that passed the guard. Those inside another list are left out."""
    tokens = _tokenize(sql)
    selects = [place for place, token in enumerate(tokens) if token.token_type is TokenType.SELECT]
    lists: list[ItemList] = []
    for place in selects:
        if not lists or tokens[place].start >= lists[-1].end:
            found, stop = _list_after(sql, tokens, place)
            source = [token.text.lower() for token in tokens[stop : stop + 3]]
            from_table = len(source) == 3 and source[1] in LAYERS_BY_WORD and source[2] == "."
            lists.append(replace(found, reads_table=from_table or (len(selects) == 1 and source[:1] != ["from"])))
    return tuple(lists)


def same_expression(first: str, second: str) -> bool:
    """Whether they differ only in spacing, comments, letter case and the quoting of names."""
    return first == second or _words(first) == _words(second)


def mentions(expression: str, name: str) -> bool:
    return name.lower() in _words(expression)


def uses_only(expression: str, columns: Collection[str], functions: Collection[str]) -> bool:
    """Whether it reads one of these columns, through nothing but these functions and constant texts."""
    words = {word for word in _words(expression) if not word.startswith("'")} - {"(", ")", ",", *functions}
    return bool(words) and words <= {column.lower() for column in columns}


def with_name(expression: str, old: str, new: str) -> str:
    """The expression with one column in place of another. A type or a function of the same name stays."""
    if expansions.has_marks(expression):
        # A macro's call is expanded anew from what was written, so both must change.
        parts = (expansions.as_written(expression), re.sub(r"/\*ns[^*]*\*/", "", expression))
        written, expanded = (with_name(part, old, new) for part in parts)
        return (
            expression if expanded == parts[1] else expansions.marked(written, expanded, expansions.used_in(expression))
        )
    tokens = _tokenize(expression)
    kinds = [None, *(token.token_type for token in tokens), None]
    for place, token in reversed(list(enumerate(tokens))):
        before, kind, after = kinds[place : place + 3]
        is_other = before in (TokenType.ALIAS, TokenType.DCOLON) or after in (TokenType.L_PAREN, TokenType.STRING)
        if token.text.lower() == old.lower() and kind is not TokenType.STRING and not is_other:
            expression = expression[: token.start] + quote_name(new) + expression[token.end + 1 :]
    return expression


def _tokenize(sql: str) -> list[Token]:
    return Dialect.get_or_raise("duckdb").tokenize(sql)


@lru_cache(maxsize=256)
def _words(sql: str) -> tuple[str, ...]:
    return tuple(
        f"'{token.text}" if token.token_type is TokenType.STRING else token.text.lower() for token in _tokenize(sql)
    )


def _below(remark: str, text: str) -> str:
    """Put the text on a new line if a comment comes before it."""
    return f"\n{text}" if remark and not text.startswith(("\n", "\r")) else text


def _list_after(sql: str, tokens: Sequence[Token], opening: int) -> tuple[ItemList, int]:
    """The list that follows a token, and the place of the token that ends it."""
    items: list[Item] = []
    position = start = tokens[opening].end + 1
    stop = opening
    for first, stop in _spans(tokens, opening + 1):
        if first == stop:
            break
        lead = _take_remark(items, sql[position : tokens[first].start])
        item = _item(sql, tokens[first:stop], lead)
        position = tokens[stop - 1].end + 1
        if stop < len(tokens) and tokens[stop].token_type is TokenType.COMMA:
            item, position = replace(item, trail=sql[position : tokens[stop].start]), tokens[stop].end + 1
        items.append(item)
    end = tokens[stop].start if stop < len(tokens) else len(sql)
    tail = _take_remark(items, sql[position:end])
    return ItemList(start, end, tuple(items), tail), stop


def _take_remark(items: list[Item], gap: str) -> str:
    """Gives a comment on the last item's line to that item, and returns the rest of the gap."""
    line = gap.partition("\n")[0]
    if not items or not line.strip().startswith("--"):
        return gap
    items[-1] = replace(items[-1], remark=line)
    return gap[len(line) :]


def _spans(tokens: Sequence[Token], first: int) -> Iterator[tuple[int, int]]:
    depth = 0
    for place in range(first, len(tokens)):
        kind = tokens[place].token_type
        ending = kind in _ENDING and tokens[place - 1].token_type is not TokenType.DISTINCT
        if depth == 0 and (kind is TokenType.COMMA or kind in _CLOSING or ending):
            yield first, place
            if kind is not TokenType.COMMA:
                return
            first = place + 1
        depth += (kind in _OPENING) - (kind in _CLOSING)
    yield first, len(tokens)


def _item(sql: str, tokens: Sequence[Token], lead: str) -> Item:
    def text(part: Sequence[Token]) -> str:
        return sql[part[0].start : part[-1].end + 1]

    kinds = [token.token_type for token in tokens]
    body = text(tokens)
    if kinds[0] is TokenType.STAR or kinds[1:3] == [TokenType.DOT, TokenType.STAR]:
        return Item(lead, body, star=True, replacements=_replacements(body))
    if len(tokens) == 1 or (len(tokens) == 3 and kinds[1] is TokenType.DOT):
        return Item(lead, body, tokens[-1].text.lower(), text(tokens[-1:]))
    if kinds[1] is TokenType.COLON:
        return Item(lead, body, tokens[0].text.lower(), text(tokens[2:]))
    if kinds[-2] is TokenType.ALIAS:
        return Item(lead, body, tokens[-1].text.lower(), text(tokens[:-2]))
    if kinds[-1] in _NAMES and kinds[-2] in _VALUE_ENDS:
        return Item(lead, body, tokens[-1].text.lower(), text(tokens[:-1]))
    return Item(lead, body, expression=body)


def _replacements(star: str) -> ItemList | None:
    tokens = _tokenize(star)
    for place, token in enumerate(tokens[:-1]):
        if token.token_type is TokenType.REPLACE and tokens[place + 1].token_type is TokenType.L_PAREN:
            return _list_after(star, tokens, place + 1)[0]
    return None
