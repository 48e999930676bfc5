"""The allowed functions of text, and of the lists that text is split into."""

from functools import cache, partial

import duckdb

from northstar_pipeline.warehouses.spark.refusals import UntranslatableError
from northstar_pipeline.warehouses.spark.translation.forms import Signature
from northstar_pipeline.warehouses.spark.translation.regexes import java_regex, java_replacement
from northstar_pipeline.warehouses.spark.translation.terms import Term, let, matches, refuse, text

# DuckDB trims every kind of space, and neither tabs nor line breaks.
_SPACES = text(" \u00a0\u1680\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B))))
_LAST_CASED = 0x20000
_BACKSLASH = text("\\")
_TWO_BACKSLASHES = text("\\\\")


@cache
def _letters(function: str) -> tuple[str, str]:
    """The letters that DuckDB's function changes, and what it makes of them."""
    letters = "".join(map(chr, (*range(1, 0xD800), *range(0xE000, _LAST_CASED))))
    with duckdb.connect() as engine:
        [(changed,)] = engine.execute(f"SELECT {function}(?)", [letters]).fetchall()
    pairs = {old: new for old, new in zip(letters, changed, strict=True) if old != new}
    return text("".join(pairs)), text("".join(pairs.values()))


def _recased(function: str, value: Term | str) -> str:
    """Beyond ASCII, Spark looks at a letter's neighbours, makes two letters of one, and knows another Unicode."""
    old, new = _letters(function)
    return let(value, lambda x: f"if(octet_length({x}) = length({x}), {function}({x}), translate({x}, {old}, {new}))")


_lower = partial(_recased, "lower")


def _like(value: Term | str, pattern: Term | str) -> str:
    """Write LIKE with no escape character, as DuckDB's has none."""
    return f"like({value}, replace({pattern}, {_BACKSLASH}, {_TWO_BACKSLASHES}))"


def _at_least(least: int, number: Term, role: str) -> str:
    """The engines count backwards in different ways."""
    if number.value is not None and number.value < least:
        raise UntranslatableError(f"{role} {number.value}")
    if number.value is not None:
        return f"CAST({number} AS INT)"
    return let(number, lambda n: f"if({n} < {least}, {refuse(f'{role} ', n)}, CAST({n} AS INT))")


def _substring(value: Term, start: Term, length: Term | None = None) -> str:
    bounds = [_at_least(1, start, "substr from position")]
    if length:
        bounds.append(_at_least(0, length, "substr with the length"))
    return f"substr({value}, {', '.join(bounds)})"


def _filled(term: Term, role: str) -> str:
    if not term.constant(role):
        raise UntranslatableError(f"{role} that is empty")
    return term.sql


def _pad(side: str, value: Term, length: Term, filler: Term) -> str:
    return f"{side}({value}, {_at_least(0, length, f'{side} to the length')}, {_filled(filler, f'a filler in {side}')})"


def _split(value: Term, separator: Term) -> str:
    _filled(separator, "a separator")
    pattern = "".join(rf"\x{{{ord(character):x}}}" for character in separator.value)
    return f"split({value}, {text(pattern)})"


def _element(values: Term, place: Term) -> str:
    return f"try_element_at({values}, CAST(nullif({place}, 0) AS INT))"


def _position(values: Term, value: Term) -> str:
    if values.value is None:
        raise UntranslatableError("list_position in a list that is not a constant")
    return f"nullif(array_position({values}, {value}), 0)"


def _regex(pattern: Term) -> str:
    return java_regex(pattern.constant("a regular expression")).java


def _extract(value: Term, pattern: Term, group: Term | None = None) -> str:
    return f"regexp_extract({value}, {text(_regex(pattern))}, {group.constant('a group number') if group else 0})"


def _replacement(new: Term, pattern: Term, shift: int) -> str:
    if new.value is not None:
        return text(java_replacement(new.value, pattern.value, shift))

    def literal(value: str) -> str:
        escaped = f"regexp_replace({value}, '[$0-9]', concat({_TWO_BACKSLASHES}, '$0'))"
        return f"if(contains({value}, {_BACKSLASH}), {refuse('the computed replacement ', value)}, {escaped})"

    return let(new, literal)


def _replace(value: Term, pattern: Term, replacement: Term, options: Term | None = None) -> str:
    flags = options.constant("an option of regexp_replace") if options else ""
    java = _regex(pattern)
    if flags == "":
        # Spark replaces every match, so the pattern is tied to the start.
        first = rf"\A((?s:.*?))({java})"
        return f"regexp_replace({value}, {text(first)}, concat('$1', {_replacement(replacement, pattern, 2)}))"
    if flags != "g":
        raise UntranslatableError(f"regexp_replace with the options '{flags}'")
    if java_regex(pattern.value).matches_nothing and replacement.value != "":
        raise UntranslatableError("regexp_replace of every match of a pattern that can be empty")
    return f"regexp_replace({value}, {text(java)}, {_replacement(replacement, pattern, 0)})"


FORMS = (
    Signature("length len char_length character_length", "text", "length({0})"),
    Signature("strlen", "text", "octet_length({0})"),
    Signature("lower lcase", "text", _lower),
    Signature("upper ucase", "text", partial(_recased, "upper")),
    Signature("trim", "text", f"trim(BOTH {_SPACES} FROM {{0}})"),
    Signature("ltrim", "text", f"trim(LEADING {_SPACES} FROM {{0}})"),
    Signature("rtrim", "text", f"trim(TRAILING {_SPACES} FROM {{0}})"),
    Signature("trim", "text text", "trim(BOTH {1} FROM {0})"),
    Signature("ltrim", "text text", "trim(LEADING {1} FROM {0})"),
    Signature("rtrim", "text text", "trim(TRAILING {1} FROM {0})"),
    Signature("||", "text text", "concat({0}, {1})"),
    Signature("concat", "text*", "concat_ws('', {all})"),
    Signature("concat_ws", "text text*", "concat_ws({all})"),
    Signature("replace", "text text text", "replace({all})"),
    Signature("translate", "text text text", "translate({all})"),
    Signature("substr substring", "text int", _substring),
    Signature("substr substring", "text int int", _substring),
    Signature("left", "text int", lambda value, n: f"left({value}, {_at_least(0, n, 'left with the length')})"),
    Signature("right", "text int", lambda value, n: f"right({value}, {_at_least(0, n, 'right with the length')})"),
    Signature("lpad", "text int text", lambda *terms: _pad("lpad", *terms)),
    Signature("rpad", "text int text", lambda *terms: _pad("rpad", *terms)),
    Signature("starts_with prefix ^@", "text text", "startswith({0}, {1})"),
    Signature("ends_with suffix", "text text", "endswith({0}, {1})"),
    Signature("contains", "text text", "contains({0}, {1})"),
    Signature("strpos instr position", "text text", "instr({0}, {1})"),
    Signature("md5", "text", "md5({0})"),
    Signature("sha256", "text", "sha2({0}, 256)"),
    Signature("~~", "text text", _like),
    Signature("!~~", "text text", lambda value, pattern: f"NOT {_like(value, pattern)}"),
    Signature("~~*", "text text", lambda value, pattern: _like(_lower(value), _lower(pattern))),
    Signature("!~~*", "text text", lambda value, pattern: f"NOT {_like(_lower(value), _lower(pattern))}"),
    Signature("regexp_matches", "text text", lambda value, pattern: f"rlike({value}, {text(_regex(pattern))})"),
    Signature("regexp_full_match", "text text", lambda value, pattern: matches(value.sql, _regex(pattern))),
    Signature("regexp_extract", "text text", _extract),
    Signature("regexp_extract", "text text int", _extract),
    Signature("regexp_replace", "text text text", _replace),
    Signature("regexp_replace", "text text text text", _replace),
    Signature("string_split str_split split string_to_array", "text text", _split),
    Signature("array_extract list_extract list_element", "list int", _element),
    Signature("list_position", "list text", _position),
)
