"""Decodes a JSON text a part at a time, holding little more than the part in hand."""

import json
import re
from collections.abc import Iterator
from typing import IO, Any

from northstar_pipeline.loads import limits
from northstar_pipeline.loads.records import DECODER, decode_quickly, invalid_json, too_deep
from northstar_pipeline.model.errors import SourceError
from northstar_pipeline.model.nesting import KeyPath

_SPACE = re.compile(r"[\s\x1e\ufeff]*")
# A comma, and the next record up to the end of its first key.
_BETWEEN_RECORDS = re.compile(r'\s*,\s*(?:\{\s*"[^"]*"|\[)')
_CHUNK = 1 << 18
# The decoder reports a token that the chunk cut in two at the token's start. None but a string is longer than this.
_LONGEST_TOKEN = 16
_LONG = limits.MIB
_SAMPLED = 1_000
_DEEPEST_OUTLINE = 8
_TOO_LONG = object()


class _Sample(list[object]):
    """The first items of a list, with the length of the whole."""

    length = 0

    def __len__(self) -> int:
        return self.length


class JsonStream:
    def __init__(self, text: IO[str]) -> None:
        self._text = text
        self._buffer = ""
        self._position = self._lines_before = 0
        self._is_fresh = False
        self.size_read = 0

    def peek(self) -> str:
        """The next character that is not a space, or "" at the end."""
        while True:
            space = _SPACE.match(self._buffer, self._position)
            self._position = space.end() if space else self._position
            if self._position < len(self._buffer) or not self._read_more():
                return self._buffer[self._position : self._position + 1]

    def value(self, limit: int | None = None) -> object:
        limit = limit or limits.MAX_RECORD_SIZE
        if (value := self._value_within(limit)) is _TOO_LONG:
            raise SourceError(
                f"the JSON value that starts on line {self._lines_before + 1} is longer than {limit // limits.MIB} "
                "MiB, which is the limit. Export it as JSON Lines, one record to a line."
            )
        return value

    def lines(self) -> Iterator[object]:
        """Yield the values from here to the end of the text."""
        while self.peek():
            if self._is_fresh and (end := self._buffer.rfind("\n", self._position)) > 0:
                lines = list(filter(str.strip, self._buffer[self._position : end].split("\n")))
                if len(values := self._many(",\n".join(lines))) == len(lines):
                    self._position = end
                    yield from values
                    continue
            yield self.value()

    def items(self) -> Iterator[object]:
        """Yield the items of the list that starts here."""
        for _ in self._parts("]"):
            yield self.value()
            if self._is_fresh and (between := _BETWEEN_RECORDS.match(self._buffer, self._position)):
                end = self._buffer.rfind(between[0], self._position)
                if values := self._many(self._buffer[self._position : end].lstrip()[1:]):
                    self._position = end
                    yield from values

    def keys(self) -> Iterator[str]:
        """Yield the keys of the object that starts here. The caller reads each one's value."""
        for _ in self._parts("}"):
            key = self.value() if self.peek() == '"' else None
            if not isinstance(key, str) or self.peek() != ":":
                raise self.fault("a key or its colon is missing")
            self._position += 1
            self.peek()
            yield key

    def outline(self, cut: dict[KeyPath, object], path: KeyPath = ()) -> object:
        """Return the value with its long lists and objects cut to a sample, each of which is added to `cut`."""
        if (opening := self.peek()) not in ("[", "{") or len(path) > _DEEPEST_OUTLINE:
            return self.value()
        if (value := self._value_within(_LONG)) is not _TOO_LONG:
            return value
        if opening == "[":
            end = self.size_read + _LONG
            sample = cut[path] = _Sample()
            for item in self.items():
                sample.length += 1
                if sample.length <= 3 or (sample.length <= _SAMPLED and self.size_read <= end):
                    sample.append(item)
            return sample
        members: dict[str, Any] = {}
        for key in self.keys():
            member = self.outline(cut, (*path, key))
            if key in members and member != members[key]:
                raise SourceError(f"a JSON object has two different values for the key {key!r}. Keep one of them.")
            if len(members) < _SAMPLED or (*path, key) in cut:
                members[key] = member
        cut[path] = members
        return members

    def go_to(self, path: KeyPath) -> None:
        """Move to the value at a path that `outline` gave."""
        self.peek()
        for step in path:
            for key in self.keys():
                if key == step:
                    break
                self.outline({})

    def fault(self, cause: str) -> SourceError:
        return invalid_json(json.JSONDecodeError(cause, self._buffer, self._position), self._lines_before)

    def _parts(self, closing: str) -> Iterator[None]:
        self._position += 1
        while self.peek() != closing:
            yield
            if self.peek() == ",":
                self._position += 1
            elif self.peek() != closing:
                raise self.fault("a comma or a closing bracket is missing")
        self._position += 1

    def _many(self, text: str) -> list[Any]:
        """Decode values with commas between them in one call, which is much quicker. It is tried once a chunk.

        Text that was cut in the wrong place is no valid JSON, and gives none. They are then read one by one.
        """
        self._is_fresh = False
        try:
            values: list[Any] = decode_quickly(f"[{text}]")
        except ValueError:
            return []
        return values

    def _value_within(self, limit: int) -> object:
        while True:
            try:
                value, end = DECODER.raw_decode(self._buffer, self._position)
            except RecursionError:
                raise too_deep() from None
            except json.JSONDecodeError as error:
                is_cut = error.msg.startswith("Unterminated") or error.pos + _LONGEST_TOKEN > len(self._buffer)
                if is_cut and len(self._buffer) - self._position > limit:
                    return _TOO_LONG
                if not (is_cut and self._read_more(limit)):
                    raise invalid_json(error, self._lines_before) from None
            else:
                # A number may go on in the next chunk.
                if end + _LONGEST_TOKEN < len(self._buffer) or not self._read_more():
                    self._position = end
                    return value

    def _read_more(self, limit: int = 0) -> bool:
        held = len(self._buffer) - self._position
        if not (more := self._text.read(max(_CHUNK, min(3 * held, limit + 1 - held) if limit else held))):
            return False
        self.size_read += len(more)
        self._lines_before += self._buffer.count("\n", 0, self._position)
        self._buffer, self._position, self._is_fresh = self._buffer[self._position :] + more, 0, True
        return True
