"""RE2's regular expressions, which DuckDB uses, as Java's. Only syntax that is listed here gets through."""

import re
from dataclasses import dataclass
from functools import lru_cache

from northstar_pipeline.warehouses.spark.refusals import UntranslatableError

_WORD = "[0-9A-Za-z_]"
# In Java, $ also matches before a last line break, and the dot and \b know more characters.
_ASSERTIONS = {
    "^": r"\A",
    r"\A": r"\A",
    "$": r"\z",
    r"\z": r"\z",
    r"\b": f"(?:(?<={_WORD})(?!{_WORD})|(?<!{_WORD})(?={_WORD}))",
}
_CLASSES = {
    **{name: name for name in (r"\d", r"\D", r"\w", r"\W")},
    r"\s": r"[\t\n\f\r ]",
    r"\S": r"[^\t\n\f\r ]",
    r"\pZ": r"\p{Z}",
    r"\p{Z}": r"\p{Z}",
    "[:alpha:]": "[A-Za-z]",
    "[:digit:]": "[0-9]",
    "[:alnum:]": "[0-9A-Za-z]",
    "[:upper:]": "[A-Z]",
    "[:lower:]": "[a-z]",
    "[:space:]": r"[\t-\r ]",
}
_CONTROLS = {r"\t": "\t", r"\n": "\n", r"\r": "\r", r"\f": "\f", r"\v": "\v"}
_ESCAPE = r"\\x\{[0-9a-fA-F]+\}|\\x[0-9a-fA-F]{2}|\\[pP]\{[^}]*\}|\\[pP].|\\."
_MEMBER = rf"\[:\^?[a-z]+:\]|{_ESCAPE}|[^\]]"
_REPEAT = r"(?:[*+?]|\{\d+(?:,\d*)?\})\??"
_TOKEN = re.compile(rf"\[\^?+\]?+(?:{_MEMBER})*+\]|{_ESCAPE}|\(\?.|{_REPEAT}|.", re.DOTALL)
_RANGE = re.compile(rf"({_MEMBER}|\])(?:-({_MEMBER}))?", re.DOTALL)


@dataclass(frozen=True)
class Regex:
    java: str
    matches_nothing: bool


@lru_cache(1024)
def java_regex(pattern: str) -> Regex:
    """Translate a pattern. DuckDB has compiled it already, so it is well formed."""
    return _alternatives(_TOKEN.findall(pattern)[::-1])


def java_replacement(replacement: str, pattern: str, shift: int = 0) -> str:
    """Translate a replacement. `shift` is added to each group's number."""
    most = _TOKEN.findall(pattern).count("(")
    pieces = []
    for piece in re.findall(r"\\.?|.", replacement, re.DOTALL):
        if re.fullmatch(r"\\[0-9]", piece) and int(piece[1]) <= most:
            pieces.append(f"${int(piece[1]) + shift}")
        elif piece == "\\\\" or not piece.startswith("\\"):
            pieces.append(f"\\{piece[-1]}" if piece.isascii() else piece)
        else:
            raise UntranslatableError(f"{piece} in this regexp_replace")
    return "".join(pieces)


def _alternatives(tokens: list[str]) -> Regex:
    branches: list[list[Regex]] = [[]]
    while tokens and (token := tokens.pop()) != ")":
        if token == "|":
            branches.append([])
            continue
        atom = _atom(token, tokens)
        if tokens and re.fullmatch(_REPEAT, tokens[-1]):
            atom = _repeated(atom, tokens.pop())
        branches[-1].append(atom)
    java = "|".join("".join(atom.java for atom in branch) for branch in branches)
    return Regex(java, any(all(atom.matches_nothing for atom in branch) for branch in branches))


def _repeated(atom: Regex, repeat: str) -> Regex:
    if re.search(r"\b0\d", repeat):
        raise UntranslatableError(f"{repeat} in a regular expression")
    if atom.matches_nothing and repeat[0] != "?":
        raise UntranslatableError("a regular expression that repeats a part which can be empty")
    return Regex(atom.java + repeat, atom.matches_nothing or repeat.startswith(("*", "?", "{0")))


def _atom(token: str, tokens: list[str]) -> Regex:
    if token in ("(", "(?:"):
        inner = _alternatives(tokens)
        return Regex(f"{token}{inner.java})", inner.matches_nothing)
    if token in _ASSERTIONS:
        return Regex(f"(?:{_ASSERTIONS[token]})", matches_nothing=True)
    if token == ".":
        return Regex(r"[^\n]", matches_nothing=False)
    if token.startswith("["):
        negated = token.startswith("[^")
        members = "".join(_range(*ends) for ends in _RANGE.findall(token[1 + negated : -1]))
        return Regex(f"[{'^' * negated}{members}]", matches_nothing=False)
    return Regex(_CLASSES.get(token) or _character(token), matches_nothing=False)


def _range(first: str, last: str) -> str:
    return f"{_character(first)}-{_character(last)}" if last else _CLASSES.get(first) or _character(first)


def _character(token: str) -> str:
    if token.startswith(r"\x") and len(token) > 2:
        character = chr(int(token[2:].strip("{}"), 16))
    elif token in _CONTROLS or len(token) == 1 or (token[0] == "\\" and not token[1].isalnum()):
        character = _CONTROLS.get(token, token[-1])
    else:
        raise UntranslatableError(f"{token} in a regular expression")
    return character if character.isalnum() else rf"\x{{{ord(character):x}}}"
