"""What a view reads, from its definition, for the engines that record no dependencies on columns."""

from itertools import pairwise

from sqlglot import TokenError, tokenize
from sqlglot.tokenizer_core import Token, TokenType

from northstar_pipeline.model.names import Target
from northstar_pipeline.warehouses.remote.marks import OwnerMark
from northstar_pipeline.warehouses.remote.session import STAR, View

_BEFORE_A_TABLE = {TokenType.FROM, TokenType.JOIN, TokenType.COMMA}
_BEFORE_ALL_COLUMNS = {TokenType.SELECT, TokenType.DISTINCT, TokenType.ALL, TokenType.COMMA, TokenType.DOT}


def view_over(source: Target, view: Target, definition: str, mark: OwnerMark | None, dialect: str) -> View | None:
    """Return the view if it names `source`. Its SQL may not parse, so it reads each column that it has a word for."""
    try:
        tokens = tokenize(definition, read=dialect)
    except TokenError:
        return View(view, frozenset({STAR}), mark)
    if view == source or not _names(tokens, source, bare=view.schema == source.schema):
        return None
    reads = {token.text for token in tokens if token.token_type not in (TokenType.STRING, TokenType.STAR)}
    if any(one.token_type in _BEFORE_ALL_COLUMNS and two.token_type is TokenType.STAR for one, two in pairwise(tokens)):
        reads.add(STAR)
    return View(view, frozenset(reads), mark)


def _names(tokens: list[Token], table: Target, bare: bool) -> bool:
    for first, second, third in zip(tokens, tokens[1:], tokens[2:], strict=False):
        qualified = second.token_type is TokenType.DOT and first.text.lower() == table.schema.lower()
        if third.text.lower() == table.table.lower() and (qualified or (bare and second.token_type in _BEFORE_A_TABLE)):
            return True
    return False
