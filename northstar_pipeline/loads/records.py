"""Parses and writes JSON with every digit, and finds the records in a document."""

import json
from collections.abc import Callable, Iterator
from decimal import Decimal
from json.encoder import encode_basestring
from types import NoneType
from typing import Any

import jiter

from northstar_pipeline.loads.limits import MAX_NESTING
from northstar_pipeline.model.errors import SourceError

_USUAL_KEYS = ("data", "records", "results", "items", "rows", "features", "value", "values")
# Lists of objects that describe the records, or the request for them.
_SIDE_KEYS = frozenset(
    {"errors", "warnings", "messages", "links", "_links", "included", "meta", "metadata", "schema", "columns", "fields"}
)
# The key, in an Arrow field's metadata, of the type that its values have in the source.
DECLARED = b"declared"
_LONGEST_WRITTEN_OUT = 40


def _integer(text: str) -> int | Decimal:
    # Python refuses to convert very long integers.
    return int(text) if len(text) < _LONGEST_WRITTEN_OUT else Decimal(text)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        for key, value in pairs:
            if value is not members[key] and value != members[key]:
                raise SourceError(f"a JSON object has two different values for the key {key!r}. Keep one of them.")
    return members


DECODER = json.JSONDecoder(
    parse_float=Decimal, parse_int=_integer, parse_constant=Decimal, object_pairs_hook=_object, strict=False
)


def decode_quickly(text: str) -> Any:
    """What `DECODER` gives, or a ValueError. It is stricter, and refuses any repeated key or half a surrogate pair."""
    return jiter.from_json(text.encode(), catch_duplicate_keys=True, float_mode="decimal", cache_mode="keys")


def _decode(text: str) -> object:
    try:
        return decode_quickly(text)
    except ValueError:
        return DECODER.decode(text)


def too_deep() -> SourceError:
    return SourceError(f"its JSON is nested more than {MAX_NESTING} levels deep, which is the limit. Flatten it.")


def invalid_json(error: json.JSONDecodeError, lines_before: int = 0) -> SourceError:
    cause = "the text ends too early" if not error.doc[error.pos :].strip() else error.msg.lower().removesuffix(" at")
    if error.doc.startswith(("//", "/*", "#", "```"), error.pos):
        cause = "a comment or a code fence stands there"
    return SourceError(f"it is not valid JSON at line {error.lineno + lines_before}: {cause}. Export it again.")


def parse_json(data: bytes) -> object:
    """The document, with `Decimal`s in place of floats."""
    try:
        return _decode(data.decode(json.detect_encoding(data)))
    except UnicodeDecodeError as error:
        raise SourceError(f"it is not valid JSON: byte {error.start} is not {error.encoding} text.") from None
    except json.JSONDecodeError as error:
        raise invalid_json(error) from None
    except RecursionError:
        raise too_deep() from None


def container_in(text: str) -> object:
    """The object or list that a cell holds as JSON text, or None if it holds a string that only looks like one."""
    try:
        return _decode(text) if text.startswith(("{", "[")) else None
    except (ValueError, RecursionError, SourceError):
        return None


def find_records(document: object, record_path: str | None) -> list[Any]:
    """The records at a dotted path. Without one: the document's list of records, or else the document itself."""
    path = record_path if record_path is not None else guess_record_path(document)
    found, _ = follow_path(document, path)
    if isinstance(found, list):
        return found
    if isinstance(found, dict):
        return [found] if found else []
    if found is None:
        return []
    raise SourceError(f"the JSON at {path or '.'!r} is a single value, not records. Set `record_path` to their key.")


def guess_record_path(document: object) -> str:
    lists = dict(_record_lists(document, ""))
    if len(lists) > 1:
        lists = {
            path: found for path, found in lists.items() if _SIDE_KEYS.isdisjoint(path.lower().split("."))
        } or lists
    candidates = [path for path, found in lists.items() if found or is_usual_key(path)]
    if not candidates and len(lists) == 1 and isinstance(document, dict):
        candidates = [path for path in lists if path in document]
    if len(candidates) > 1:
        raise SourceError(
            f"its JSON has several lists of records ({', '.join(candidates[:10])}). "
            f'Choose one in the source\'s settings, such as record_path = "{candidates[0]}".'
        )
    return candidates[0] if candidates else ""


def holds_tables(members: dict[str, Any]) -> bool:
    """Whether they have rows of values, or several lists of them, which is more than paging needs."""
    lists = list(_filled_lists(members))
    return len(lists) > 1 or any(isinstance(found[0], list) for found in lists)


def _filled_lists(members: dict[str, Any], depth: int = 0) -> Iterator[list[Any]]:
    for key, member in members.items():
        if not member or is_side_key(key):
            continue
        if isinstance(member, list):
            yield member
        elif isinstance(member, dict) and depth < 4:
            yield from _filled_lists(member, depth + 1)


def is_side_key(key: str) -> bool:
    return key.lower() in _SIDE_KEYS


def is_usual_key(path: str) -> bool:
    return path.rpartition(".")[2].lower() in _USUAL_KEYS


def _record_lists(value: object, path: str, depth: int = 0) -> Iterator[tuple[str, list[Any]]]:
    if isinstance(value, list):
        usual = is_usual_key(path)
        if not value or any(isinstance(item, dict | list if usual else dict) for item in value):
            yield path, value
    elif isinstance(value, dict) and depth < 4:
        for key, member in value.items():
            yield from _record_lists(member, f"{path}.{key}" if path else key, depth + 1)


def follow_path(value: object, path: str) -> tuple[object, dict[str, Any]]:
    """What lies at the path, and the members of the objects on the way that it passes by."""
    passed: dict[str, Any] = {}
    rest = path.removeprefix("$.").strip(".") if not (isinstance(value, dict) and path in value) else path
    while rest:
        members = dict(enumerate(value)) if isinstance(value, list) else value if isinstance(value, dict) else {}
        # A key may hold dots itself.
        steps = [key for key in members if rest == str(key) or rest.startswith(f"{key}.")]
        if not steps:
            there = ", ".join(map(str, list(members)[:10])) or "none"
            raise SourceError(f"its JSON has nothing at record_path {path!r} (the keys there: {there}). Correct it.")
        step = max(steps, key=lambda key: len(str(key)))
        if isinstance(value, dict):
            passed.update({key: member for key, member in value.items() if key != step})
        value, rest = members[step], rest[len(str(step)) + 1 :]
    return value, passed


def _number_text(number: Decimal) -> str:
    """Every digit, and no exponent unless the number is astronomical."""
    text = str(number)
    return format(number, "f") if "E" in text and abs(number.adjusted()) < _LONGEST_WRITTEN_OUT else text


_SINGLE_VALUES: dict[type, Callable[[Any], str]] = {
    str: encode_basestring,
    int: str,
    Decimal: _number_text,
    float: json.dumps,
    bool: {True: "true", False: "false"}.__getitem__,
    NoneType: lambda _: "null",
    bytes: lambda value: f'"{value.hex()}"',
}


def json_text(value: object, depth: int = 0) -> str:
    if write := _SINGLE_VALUES.get(type(value)):
        return write(value)
    if depth > MAX_NESTING:
        raise too_deep()
    if isinstance(value, dict):
        members = [f"{encode_basestring(str(key))}:{json_text(item, depth + 1)}" for key, item in value.items()]
        return f"{{{','.join(members)}}}"
    if isinstance(value, list | tuple):
        return f"[{','.join([json_text(item, depth + 1) for item in value])}]"
    return encode_basestring(value.isoformat() if hasattr(value, "isoformat") else str(value))
