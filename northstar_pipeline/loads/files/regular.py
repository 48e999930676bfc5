"""The fast way to read delimited text: DuckDB's strict reader, trusted only when every line is accounted for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from uuid import uuid4

import pyarrow as pa

from northstar_pipeline.lake.connection import LakeConnection
from northstar_pipeline.loads.files.cells import VALUES, column_kinds, column_of
from northstar_pipeline.loads.files.dialect import DELIMITERS
from northstar_pipeline.loads.files.edges import Head, last_lines, read_regular_head, read_tail
from northstar_pipeline.loads.files.extra_fields import RowShape
from northstar_pipeline.loads.files.fields import BLANKS, Row, has_loose_quotes
from northstar_pipeline.loads.files.grid import count_columns, describe, require_plain_header, reviewed, select_records
from northstar_pipeline.loads.files.layout import FoundTable, RowRole, WantedTable
from northstar_pipeline.loads.files.remarks import Tally
from northstar_pipeline.loads.files.review import Review, may_hold_total, needs_review
from northstar_pipeline.loads.files.stored import SAMPLE_SIZE, Stored
from northstar_pipeline.loads.files.text import UTF8, detect_encoding, encoding_notes, is_packed, may_be_utf8, open_text
from northstar_pipeline.loads.files.totals import may_end_in_total
from northstar_pipeline.loads.limits import MIB
from northstar_pipeline.loads.reading import Reading, path_literal, slot, spool
from northstar_pipeline.model.errors import SqlError
from northstar_pipeline.model.source_settings import ReadSettings
from northstar_pipeline.model.sqltext import quote_name, quote_text
from northstar_pipeline.warehouses.protocol import Staged

_CHUNK = MIB
# A total or two may follow a blank line. More records than this may be a further table.
_MOST_LATE = 10
# Just above DuckDB's longest line. Each thread holds one buffer's rows while they wait for their turn to be written.
_BUFFER = 2_100_000
# A row group ends with its buffer, and has a cost for each column. So a wide table's buffer holds more.
_BUFFER_PER_COLUMN, _LARGEST_BUFFER = 32_000, 32_000_000


def read_in_place(path: Path, line_feeds: int, settings: ReadSettings, wanted: WantedTable) -> Reading | None:
    """A query over the file itself. Its `rows` is the number of lines, which `accounts_for` must confirm."""
    if is_packed(path) or not may_be_utf8(path, settings.encoding):
        return None
    head = _read_head(path, UTF8, settings, wanted)
    if head is None or head.lines != 1:
        return None
    lines = last_lines(path, 40)
    blank_end = sum(1 for _ in takewhile(lambda line: not line.strip(b"\r\n"), reversed(lines)))
    tail = read_tail(head, lines, head.rows[-1].line + len(lines), settings)
    if tail is None or any(aside.role is RowRole.NOTE for aside in tail[0].aside) or may_end_in_total(tail[1]):
        return None
    names = _names(head, wanted)
    reading = Reading(
        _select_csv(path, head, len(names)),
        names,
        rows=line_feeds - blank_end - (not lines or lines[-1].endswith(b"\n")),
        set_aside=(f"Blank: the last {blank_end} of its lines.",) if blank_end else (),
        hints_decimal_comma=head.dialect.delimiter == ";",
    )
    return describe(head.table, Review(), reading, settings)


def accounts_for(lines: int, staged: Staged, connection: LakeConnection, *, is_report: bool = False) -> bool:
    """Whether the rows that were read in place are all of the file's lines, and all plain records."""
    names = [quote_name(column.name) for column in staged.columns if not column.is_bookkeeping]
    texts = [f"CAST({name} AS VARCHAR)" for name in names]
    stored = Stored(connection, staged.relation, texts, staged.rows, "_ns_line")
    return _has_all_lines(lines, stored) and not needs_review(stored, is_report=is_report)


def continues_plainly(whole: Reading, added: Reading, connection: LakeConnection) -> bool:
    """Whether the lines that were added to a file can be judged without those above them."""
    slots = list(map(slot, range(len(whole.headers))))
    first = Stored(connection, f"({whole.sql} LIMIT {SAMPLE_SIZE})", slots, SAMPLE_SIZE, "row_number() OVER ()")
    try:
        return not may_hold_total(replace(first, relation=f"({added.sql})", count=added.rows), first)
    except SqlError:
        return False


def read_copy_in_place(path: Path, settings: ReadSettings, scratch: Path, wanted: WantedTable) -> Reading | None:
    """Like `read_in_place`, for a file that has a title or notes, is packed, or is in another encoding."""
    encoding = detect_encoding(path, settings.encoding)
    if (records := _copied_records(path, encoding, settings, scratch, wanted)) is None:
        return None
    if records.late or may_end_in_total(records.last):
        records.path.unlink()
        return None
    reading = records.described(Reading(records.sql, records.names, records.lines), Review(), settings)
    return replace(reading, notes=encoding_notes(encoding, settings.encoding) + reading.notes)


def read_regular_copy(
    path: Path, encoding: str, settings: ReadSettings, connection: LakeConnection, wanted: WantedTable
) -> Reading | None:
    """Reads a copy of the records, and reviews them for totals and headings. None if they are not regular."""
    if (records := _copied_records(path, encoding, settings, connection.scratch, wanted)) is None:
        return None
    try:
        return _reviewed(records, settings, connection)
    except SqlError:
        return None
    finally:
        records.path.unlink()


@dataclass(frozen=True)
class _Records:
    """A copy of a file's records in UTF-8, up to the first of its last lines that is out of the ordinary.

    `last` are the records among those last lines, `late` the ones that the copy lacks, and `lines` counts both kinds.
    """

    path: Path
    head: Head
    table: FoundTable
    names: tuple[str, ...]
    last: list[Row]
    late: list[Row]
    lines: int
    blanks: Tally

    @property
    def sql(self) -> str:
        return _select_csv(self.path, self.head, len(self.names))

    def described(self, reading: Reading, found: Review, settings: ReadSettings) -> Reading:
        is_announced = self.head.rows[0].line > 1 and 1 not in self.head.blanks.first
        short = [row.line for row in self.late if len(row.cells) < len(self.names) and row.line not in found.lines]
        reading = replace(
            reading,
            set_aside=("Names the delimiter: line 1.",) * is_announced,
            notes=Tally(len(short), short[:5]).report("Short of fields, and filled up with NULL"),
            hints_decimal_comma=self.head.dialect.delimiter == ";",
        )
        reading = describe(self.table, found, reading, settings)
        return replace(reading, set_aside=reading.set_aside + self.blanks.report("Blank"))


def _copied_records(
    path: Path, encoding: str, settings: ReadSettings, scratch: Path, wanted: WantedTable
) -> _Records | None:
    if (head := _read_head(path, encoding, settings, wanted)) is None:
        return None
    copy = scratch / f"{uuid4().hex}.csv"
    last_line = _copy_records(path, encoding, head, copy)
    if last_line is None or (records := _cut_tail(copy, last_line, head, settings, wanted)) is None:
        copy.unlink()
        return None
    return records


def _read_head(path: Path, encoding: str, settings: ReadSettings, wanted: WantedTable) -> Head | None:
    head = None if wanted.position or settings.footer_rows else read_regular_head(path, encoding, settings)
    if head is None or head.dialect.quote == "'":
        return None
    require_plain_header(head.table, wanted)
    return head


def _names(head: Head, wanted: WantedTable) -> tuple[str, ...]:
    names, sample = head.table.names, head.table.sample
    used = next((column + 1 for column in reversed(range(len(names))) if any(column_of(sample, column))), 0)
    return tuple(names[: count_columns(names, used, wanted)])


def _copy_records(path: Path, encoding: str, head: Head, copy: Path) -> int | None:
    """Returns the number of the file's last line, or None if DuckDB would misread its quotes."""
    line_feeds, last = 0, ""
    with open_text(path, encoding) as text, copy.open("wb") as records:
        for _ in range(head.lines):
            text.readline()
        # DuckDB takes the kind of line end from the first one, even inside quotes, so that must be a real one.
        first = text.readline()
        chunk = "header" + first[len(first.rstrip("\r\n")) :] + first
        while content := chunk.encode():
            if has_loose_quotes(content):
                return None
            records.write(content)
            line_feeds, last = line_feeds + content.count(b"\n"), chunk[-1]
            chunk = text.read(_CHUNK) + text.readline(_CHUNK)
    return head.lines - 1 + line_feeds + (last != "\n") if line_feeds > 1 else None


def _cut_tail(copy: Path, last_line: int, head: Head, settings: ReadSettings, wanted: WantedTable) -> _Records | None:
    lines = last_lines(copy)
    if (tail := read_tail(head, lines, last_line, settings)) is None:
        return None
    table, records = tail
    names, width = _names(head, wanted), len(table.names)
    rows = [*records, *(aside.row for aside in table.aside)]
    taken = {row.line + offset for row in rows for offset in range("".join(row.cells).count("\n") + 1)}
    blanks = [line for line in range(records[0].line, last_line + 1) if line not in taken] if records else []
    notes = [aside.row.line for aside in table.aside if aside.row.line > head.rows[-1].line]
    cut = min([*blanks, *notes, *(row.line for row in records if len(row.cells) != width), last_line + 1])
    late = [row for row in records if row.line >= cut]
    is_odd = any("".join(row.cells[len(names) :]).strip(BLANKS) for row in late)
    is_odd = is_odd or any(map(RowShape(table, head.dialect.delimiter).is_shifted, late))
    if len(late) > _MOST_LATE or is_odd or (kept := len(lines) - (last_line + 1 - cut)) < 0:
        return None
    with copy.open("r+b") as file:
        file.truncate(copy.stat().st_size - sum(map(len, lines[kept:])))
    skipped = Tally(head.blanks.count + len(blanks), [*head.blanks.first, *blanks][:5])
    return _Records(copy, head, table, names, records, late, cut - head.lines - 1 + len(late), skipped)


def _reviewed(records: _Records, settings: ReadSettings, connection: LakeConnection) -> Reading | None:
    """DuckDB reads the copy, and Python adds the late records."""
    names = records.names
    batches = _numbered(connection.arrow(records.sql), records.head.lines + 1, records.late, len(names))
    whole = spool([*names, ""], [pa.string()] * len(names) + [pa.int64()], batches, connection.scratch)
    stored = Stored(connection, f"({whole.sql})", list(map(slot, range(len(names)))), whole.rows, slot(len(names)))
    if not _has_all_lines(records.lines, stored):
        return None
    found = reviewed(stored, records.table, settings)
    if found and whole.rows != records.lines:
        # Fields of several lines put the rows' numbers off.
        return None
    return records.described(select_records(stored, stored.columns, names, found), found, settings)


def _numbered(batches: pa.RecordBatchReader, line: int, late: Sequence[Row], width: int) -> Iterator[list[pa.Array]]:
    for batch in batches:
        yield [*(column.cast(pa.string()) for column in batch.columns), pa.arange(line, line + batch.num_rows)]
        line += batch.num_rows
    if late:
        cells = zip(*((row.cells + [""] * width)[:width] for row in late), strict=True)
        columns = [pa.array([cell or None for cell in column], pa.string()) for column in cells]
        yield [*columns, pa.array([row.line for row in late], pa.int64())]


def _has_all_lines(lines: int, stored: Stored) -> bool:
    """Whether each line is a row, or lies inside a field. DuckDB passes over some lines without a word."""
    if stored.count == lines:
        return True
    # Two stray quotes that paired up leave a record's delimiters inside the field for each line that it spans.
    hides = " OR ".join(f"{_count(delimiter)} = feeds * {len(stored.columns) - 1}" for delimiter in DELIMITERS)
    text = f"concat({', '.join(stored.columns)})"
    [(inside, suspect)] = stored.connection.fetch(
        f"SELECT coalesce(sum(feeds), 0), bool_or({hides}) FROM (SELECT text, {_count(chr(10))} AS feeds "
        f"FROM (SELECT {text} AS text FROM {stored.relation}) WHERE contains(text, chr(10)))"
    ).rows
    return bool(stored.count + inside == lines and not suspect)


def _count(character: str) -> str:
    return f"strlen(text) - strlen(replace(text, chr({ord(character)}), ''))"


def _select_csv(path: Path, head: Head, count: int) -> str:
    """Rows that are no plain records are left out. The lines then do not add up, and the careful reader is used."""
    table, dialect = head.table, head.dialect
    slots = [slot(index) for index in range(len(table.names))]
    tests = [f"CASE WHEN c0 >= '!' THEN true ELSE trim(concat({', '.join(slots)}), {quote_text(BLANKS)}) <> '' END"]
    header = table.top.header[-1].cells if table.top.header else []
    if named := [
        f"{name} IS DISTINCT FROM {quote_text(text)}" for name, text in zip(slots, header, strict=False) if text
    ]:
        tests.append(f"({' OR '.join(named[-2:] if len(named) > 2 else named[-1:])})")
    # The header of a further table has different words in columns of values.
    values = [
        name
        for name, kind, cell in zip(slots, column_kinds(table.sample), table.sample[0].cells, strict=True)
        if kind in VALUES and cell[:1].isdigit()
    ]
    if len(values) > 1:
        tests.append(f"({values[0]} >= 'A' AND {values[-1]} >= 'A' AND {values[0]} <> {values[-1]}) IS NOT true")
    tests += [f"{name} = ''" for name in slots[count:]]
    columns = ", ".join(f"{name}: 'VARCHAR'" for name in slots)
    buffer = min(max(_BUFFER, _BUFFER_PER_COLUMN * len(slots)), _LARGEST_BUFFER)
    quote, delimiter = quote_text(dialect.quote), quote_text(dialect.delimiter + " " * dialect.is_spaced)
    # DuckDB drops a last field too many if it is NULL, which would hide a shifted row. So it is given none to find.
    cells = ", ".join(f"nullif({name}, '') AS {name}" for name in slots[:count])
    return (
        f"SELECT {cells} FROM read_csv({path_literal(path)}, auto_detect = false, "
        f"columns = {{{columns}}}, header = true, delim = {delimiter}, quote = {quote}, escape = {quote}, "
        "nullstr = chr(10), allow_quoted_nulls = false, "
        f"comment = '', strict_mode = true, compression = 'none', buffer_size = {buffer}, hive_partitioning = false) "
        f"WHERE {' AND '.join(tests)}"
    )
