"""Reads JSON and JSON Lines files as records, a part at a time."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from northstar_pipeline.loads import limits
from northstar_pipeline.loads.files.json_shapes import (
    from_list,
    from_object,
    guess_table_path,
    has_record_for_each_key,
    is_page,
    report_beside,
    under_columns,
    with_keys,
)
from northstar_pipeline.loads.files.json_stream import JsonStream
from northstar_pipeline.loads.files.text import detect_encoding, encoding_notes, open_text
from northstar_pipeline.loads.nested.exclusions import key_remover
from northstar_pipeline.loads.reading import Reading
from northstar_pipeline.loads.record_spool import RecordSpool
from northstar_pipeline.loads.records import find_records, follow_path, holds_tables
from northstar_pipeline.model.nesting import KeyPath
from northstar_pipeline.model.source_settings import ReadSettings

_BATCH_RECORDS = 5_000
_BATCH_SIZE = limits.MIB


def read_json(path: Path, settings: ReadSettings, scratch: Path, *, lines: bool) -> Reading:
    encoding = detect_encoding(path, settings.encoding)
    spool, without_excluded = RecordSpool(scratch), key_remover(settings)
    with ExitStack() as opened:
        file = _JsonFile(path, encoding, settings.record_path, opened)
        for batch in file.batches(file.line_records() if lines else file.document_records()):
            spool.add(without_excluded(batch))
    notes = encoding_notes(encoding, settings.encoding)
    return replace(spool.reading(), set_aside=tuple(file.set_aside), notes=notes, sparse=True)


class _JsonFile:
    """Reads one file. A long object is read twice: as an outline that shows its table's place, then for records."""

    def __init__(self, path: Path, encoding: str, record_path: str | None, opened: ExitStack) -> None:
        self._path, self._encoding, self._record_path, self._opened = path, encoding, record_path, opened
        self._streams: list[JsonStream] = []
        self.set_aside: list[str] = []

    def batches(self, records: Iterable[object]) -> Iterator[list[object]]:
        batch: list[object] = []
        streams, end = self._streams, 0
        for record in records:
            batch.append(record)
            if len(batch) >= _BATCH_RECORDS or streams[-1].size_read > end:
                yield batch
                batch, end = [], streams[-1].size_read + _BATCH_SIZE
        yield batch

    def line_records(self) -> Iterator[object]:
        for value in self._open().lines():
            if self._record_path is not None:
                yield from find_records(value, self._record_path)
            elif isinstance(value, list) and is_page(value):
                yield from value
            else:
                yield value

    def document_records(self) -> Iterator[object]:
        stream = self._open()
        if stream.peek() == "[" and not self._record_path:
            while stream.peek() == "[":
                yield from from_list(stream.items(), self.set_aside)
            if stream.peek():
                raise stream.fault("more text follows the list")
        elif stream.peek():
            cut: dict[KeyPath, object] = {}
            document = stream.outline(cut) if stream.peek() == "{" else stream.value(limits.MAX_JSON_OBJECT_SIZE)
            # More values make it JSON Lines under the other extension.
            yield from self.line_records() if stream.peek() else self._table(document, cut)

    def _table(self, document: object, cut: dict[KeyPath, object]) -> Iterable[object]:
        path, found, passed = find_table(document, self._record_path)
        items: Iterable[object] | None = None
        if (place := next((place for place, sample in cut.items() if sample is found), None)) is not None:
            stream = self._open()
            stream.go_to(place)
            holders = {inner[:-1] for inner in cut if inner}
            if isinstance(found, list):
                items = stream.items()
            elif isinstance(found, dict) and has_record_for_each_key(found) and place not in holders:
                self.set_aside += report_beside(path, list(passed))
                return with_keys(((key, stream.value()) for key in stream.keys()), found)  # noqa: SIM118
            else:
                found = stream.value(limits.MAX_JSON_OBJECT_SIZE)
        return table_records(path, found, passed, self.set_aside, items)

    def _open(self) -> JsonStream:
        self._streams.append(JsonStream(self._opened.enter_context(open_text(self._path, self._encoding))))
        return self._streams[-1]


def find_table(document: object, record_path: str | None) -> tuple[str, object, dict[str, Any]]:
    """The path of the document's table, what lies there, and the members beside it."""
    path = guess_table_path(document) if record_path is None else record_path
    found, passed = follow_path(document, path)
    if record_path is None and found == [] and holds_tables(passed):
        return "", document, {}
    # This refuses a single value.
    find_records(document, path)
    return path, found, passed


def table_records(
    path: str, found: object, passed: dict[str, Any], set_aside: list[str], items: Iterable[object] | None = None
) -> Iterable[object]:
    """Return the records of what was `found`. `items` are all the items of a list of which `found` is only a sample."""
    records: Iterable[object] = ()
    if isinstance(found, dict):
        records = from_object(found)
    elif isinstance(found, list) and (named := under_columns(found, passed, items or found)):
        records = named[1]
        del passed[named[0]]
    elif isinstance(found, list):
        records = from_list(items or found, set_aside)
    set_aside += report_beside(path, list(passed))
    return records
