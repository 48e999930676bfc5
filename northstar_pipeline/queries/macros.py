"""Expanding macros and `$variables` in a query's text, before the guard reads it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime

from sqlglot import ParseError, TokenError, exp, parse_one, tokenize
from sqlglot.tokenizer_core import Token, TokenType

from northstar_pipeline.model import expansions
from northstar_pipeline.model.errors import SqlError
from northstar_pipeline.model.macros import MacroLibrary, Variable
from northstar_pipeline.model.sqltext import quote_text

_DEEPEST = 20
_LONGEST = 1_000_000
_VARIABLE = re.compile(r"\$([A-Za-z_]\w*)(?![\w$])")
_BRACKETED = re.compile(r"\(\s*\$([A-Za-z_]\w*)\s*\)")
_NAMED = re.compile(r"(\w+)\s*:=\s*(.*)", re.DOTALL)
_OPENS = (TokenType.L_PAREN, TokenType.L_BRACKET, TokenType.L_BRACE)
_CLOSES = (TokenType.R_PAREN, TokenType.R_BRACKET, TokenType.R_BRACE)
_NAMES_SOMETHING = (TokenType.DOT, TokenType.ALIAS, TokenType.DCOLON)
_OPENS_A_QUERY = (TokenType.SELECT, TokenType.WITH, TokenType.FROM)
_LOOP_NAMES = re.compile(r"\blambda ([\w, ]+) :|\bfor ([\w, ]+?) in\b")
# With NULL in its place, `NOT IN` would keep no row.
_EMPTY_LIST = "SELECT NULL WHERE 1 = 0"


@dataclass(frozen=True)
class _Macro:
    """A parsed macro. `parameters` has each one's default, or None."""

    parameters: dict[str, str | None]
    body: str
    is_table: bool


def expand(sql: str, dialect: str, library: MacroLibrary) -> str:
    """The query as it runs. `expansions.as_written` gives back the query as it was written."""
    try:
        sql = expansions.as_written(sql)
    except ValueError:
        raise _reserved() from None
    if expansions.has_marks(sql):
        raise _reserved()
    if not library.macros and "$" not in sql:
        return sql
    try:
        return _Expander(dialect, library).expand(sql, None, 0)
    except TokenError:
        # The guard meets the same fault, and says where it is.
        return sql


@dataclass(frozen=True)
class _Expander:
    dialect: str
    library: MacroLibrary

    def expand(self, sql: str, used: dict[str, str] | None, depth: int) -> str:
        """Expand a text. Only the outermost expansions are marked, and those inside them add their names to `used`."""
        if depth > _DEEPEST or len(sql) > _LONGEST:
            raise SqlError("A macro calls itself, or expands to too much SQL. Simplify it.")
        tokens, parts, position = tokenize(sql, self.dialect), [], 0
        for index, token in enumerate(tokens):
            names = {} if used is None else used
            if token.start < position:
                continue
            if listed := _is_after_in(tokens, index) and _BRACKETED.match(sql, token.start):
                end, text = listed.end(), self._value(listed[1].lower(), names)
            elif variable := _VARIABLE.match(sql, token.start):
                end, text = variable.end(), self._value(variable[1].lower(), names)
            elif (name := _word(sql, token)) in self.library.macros and _is_call(tokens, index):
                arguments, close = _items(sql, tokens, index + 1)
                end, text = tokens[close].end + 1, self.expand(self._call(name, arguments, names), names, depth + 1)
            else:
                continue
            if expansions.has_marks(text):
                raise _reserved()
            whole = expansions.marked(sql[token.start : end], text, names) if used is None else f"({text})"
            parts += [sql[position : token.start], whole]
            position = end
        return "".join([*parts, sql[position:]])

    def _value(self, name: str, used: dict[str, str]) -> str:
        if name not in self.library.variables:
            raise SqlError(f"There is no variable ${name}. Set it under [variables] in northstar.toml.")
        used[f"${name}"] = self.library.digest(f"${name}")
        return _literal(self.library.variables[name], self.dialect)

    def _call(self, name: str, arguments: Sequence[str], used: dict[str, str]) -> str:
        used[name] = self.library.digest(name)
        macro = _parse(name, self.library.macros[name], self.dialect)
        named = {found[1].lower(): found[2] for argument in arguments if (found := _NAMED.fullmatch(argument))}
        placed = [argument for argument in arguments if not _NAMED.fullmatch(argument)]
        values = macro.parameters | dict(zip(macro.parameters, placed, strict=False)) | named
        if len(arguments) > len(macro.parameters) or len(values) > len(macro.parameters) or not all(values.values()):
            raise SqlError(f"The macro {name} takes ({', '.join(macro.parameters)}). Correct the call's arguments.")
        body, tokens, parts, position = macro.body, tokenize(macro.body, self.dialect), [], 0
        for index, token in enumerate(tokens):
            word = token.text.lower() if token.token_type is TokenType.IDENTIFIER else _word(body, token)
            if (value := values.get(word)) and _is_value(body, tokens, index):
                if column := _captured(macro, tokens[:index], value, self.dialect):
                    raise SqlError(
                        f"Inside the macro {name}, {column} could name one of the macro's own columns or variables. "
                        f"Pass it with its table, such as orders.{column}."
                    )
                parts += [body[position : token.start], f"({value})"]
                position = token.end + 1
        return "".join([*parts, body[position:]])


def _parse(name: str, text: str, dialect: str) -> _Macro:
    shape = SqlError(f"sql/macros/{name}.sql must hold one statement: CREATE MACRO {name}(a, b := 1) AS expression")
    try:
        tokens = tokenize(text, dialect)
    except TokenError as error:
        raise shape from error
    tokens = tokens[:-1] if tokens and tokens[-1].token_type is TokenType.SEMICOLON else tokens
    words = [_word(text, token) for token in tokens]
    opening = words.index("(") if "(" in words else 0
    head = re.fullmatch(r"create (or replace )?(temp\w* )?(macro|function) (\w+)", " ".join(words[:opening]))
    if not head or head[4] != name or ";" in words:
        raise shape
    items, close = _items(text, tokens, opening)
    first = close + 2 + (words[close + 2 : close + 3] == ["table"])
    pairs = [found.groups() if (found := _NAMED.fullmatch(item)) else (item, None) for item in items]
    if words[close + 1 : close + 2] != ["as"] or first >= len(tokens) or not all(p.isidentifier() for p, _ in pairs):
        raise shape
    body = text[tokens[first].start : tokens[-1].end + 1]
    return _Macro({p.lower(): default for p, default in pairs}, body, is_table=first > close + 2)


def _captured(macro: _Macro, before: Sequence[Token], argument: str, dialect: str) -> str | None:
    """Return a column of the argument that a subquery or a lambda around the parameter could take for its own."""
    opened = []
    for index, token in enumerate(before):
        if token.token_type in _OPENS:
            opened.append(index)
        elif token.token_type in _CLOSES and opened:
            opened.pop()
    firsts = (token for index in opened for token in before[index + 1 : index + 2])
    in_query = not macro.is_table and any(token.token_type in _OPENS_A_QUERY for token in firsts)
    words = " ".join(token.text.lower() for token in tokenize(macro.body, dialect))
    looped = {name for found in _LOOP_NAMES.findall(words) for name in re.findall(r"\w+", " ".join(found))}
    if not (in_query or looped):
        return None
    try:
        tree = parse_one(argument, dialect)
    except ParseError:
        # The guard meets the same fault, and says where it is.
        return None
    bare = (c.name for c in tree.find_all(exp.Column) if not (c.table or c.name.startswith("$") or c.parent_select))
    return next((name for name in bare if in_query or name.lower() in looped), None)


def _items(sql: str, tokens: Sequence[Token], opening: int) -> tuple[list[str], int]:
    """The texts between the commas of the bracket at `opening`, and the index of its end."""
    items, depth, first = [], 0, opening + 1
    for index in range(opening, len(tokens)):
        kind = tokens[index].token_type
        depth += (kind in _OPENS) - (kind in _CLOSES)
        if depth == 0 or (depth == 1 and kind is TokenType.COMMA):
            items += [sql[tokens[first].start : tokens[index - 1].end + 1]] if first < index else []
            first = index + 1
        if depth == 0:
            return items, index
    raise SqlError(f"The bracket after {tokens[opening - 1].text} is never closed. Close it.")


def _word(sql: str, token: Token) -> str:
    """Return a token in lower case. A quoted name or a text keeps its quotes, and so matches no macro."""
    return sql[token.start : token.end + 1].lower()


def _is_call(tokens: Sequence[Token], index: int) -> bool:
    opens = index + 1 < len(tokens) and tokens[index + 1].token_type is TokenType.L_PAREN
    return opens and not (index and tokens[index - 1].token_type in _NAMES_SOMETHING)


def _is_after_in(tokens: Sequence[Token], index: int) -> bool:
    return index > 0 and tokens[index - 1].token_type is TokenType.IN


def _is_value(sql: str, tokens: Sequence[Token], index: int) -> bool:
    """Whether a name stands for a value, and not a field, an alias, a type, a function, an argument or a variable."""
    following = _word(sql, tokens[index + 1]) if index + 1 < len(tokens) else ""
    previous = _word(sql, tokens[index - 1]) if index else ""
    is_named = index and (tokens[index - 1].token_type in _NAMES_SOMETHING or previous == "$")
    is_key = previous in ("{", ",") and following == ":"
    return not (is_named or is_key) and following not in ("(", ":=")


def _literal(value: Variable, dialect: str) -> str:
    match value:
        case list() | tuple():
            return ", ".join(_literal(item, dialect) for item in value) or _EMPTY_LIST
        case str():
            return quote_text(value, dialect)
        case datetime():
            return f"{'TIMESTAMPTZ' if value.tzinfo else 'TIMESTAMP'} '{value}'"
        case date():
            return f"DATE '{value}'"
    return str(value)


def _reserved() -> SqlError:
    return SqlError("A comment that starts with /*ns is Northstar's own, for macros. Reword it.")
