"""A file as text: unpacked, and decoded in the encoding that it was saved in."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from northstar_pipeline.loads import limits
from northstar_pipeline.model.errors import SourceError

UTF8 = "utf-8-sig"

_GZIP = b"\x1f\x8b"
_WESTERN = "cp1252"
# What exports are saved in. The detector knows many more, which only draw its choice away on short files.
_LATIN = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1250", _WESTERN, "cp1254", "cp1257")
# Excel saves "CSV (MS-DOS)" and "CSV (Macintosh)" in the last two.
_OLD = ("iso8859-2", "cp850", "mac-roman")
_OTHERS = ("cp1251", "cp1253", "cp1255", "cp1256", "cp874", "cp932", "cp949", "euc-jp", "gb18030", "big5", "koi8-r")
# A few accents fit several code pages about equally well, and the Western one is by far the most common.
_WESTERN_ADVANTAGE = 0.005
_SAMPLE_BYTES = 200_000
_OTHER_KINDS = {b"PK\x03\x04": "a workbook or a zip archive", b"\xd0\xcf\x11\xe0": "a workbook", b"PAR1\x15": "Parquet"}
_WEB_PAGE = re.compile(rb"\s*<(?:!doctype html|html[\s>]|\?xml\s)", re.IGNORECASE)
_SET_ENCODING = 'Save it as UTF-8, or set the source\'s encoding, such as encoding = "cp1250" or "shift_jis".'
_CHUNK = 1 << 20


class _Unpacked(io.RawIOBase):
    def __init__(self, path: Path) -> None:
        self._packed = gzip.open(path)  # noqa: SIM115
        self._limit = max(limits.ALWAYS_UNPACKED, limits.MAX_PACKING_RATIO * path.stat().st_size)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            count = self._packed.readinto(buffer)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise SourceError(f"its gzip data is damaged or cut short ({error}). Copy it again.") from None
        if self._packed.tell() > self._limit:
            raise SourceError(
                f"it unpacks to more than {limits.MAX_PACKING_RATIO} times its size, which is the limit. "
                "If that is right, unpack it yourself."
            )
        return count

    def close(self) -> None:
        self._packed.close()
        super().close()


def is_packed(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_GZIP)) == _GZIP


def open_bytes(path: Path) -> IO[bytes]:
    return io.BufferedReader(_Unpacked(path), 1 << 16) if is_packed(path) else path.open("rb")


def is_delimited_text(path: Path) -> bool:
    """Many programs export delimited text under a workbook's extension, so that Excel opens it."""
    with open_bytes(path) as file:
        head = file.read(4096)
    is_other = head.startswith(tuple(_OTHER_KINDS)) or re.search(
        rb"[\x01-\x08]|</\w+>|<\?xml|<html", head, re.IGNORECASE
    )
    return not is_other and re.search(rb"[\t;,|]", head) is not None


def open_text(path: Path, encoding: str) -> IO[str]:
    """Open a file as text. Line ends are kept as they are, since a quoted field may hold them."""
    return io.TextIOWrapper(open_bytes(path), encoding=encoding, newline="")


def read_lines(text: IO[str]) -> Iterator[str]:
    limit, number = limits.MAX_RECORD_SIZE, 0
    while line := text.readline(limit + 1):
        number += 1
        if len(line) > limit:
            raise limits.record_too_long(number)
        yield line


def may_be_utf8(path: Path, configured: str | None) -> bool:
    """Going by its first bytes. Refuses a file that is no text at all."""
    with open_bytes(path) as file:
        head = file.read(4096)
    if kind := next((kind for magic, kind in _OTHER_KINDS.items() if head.startswith(magic)), None):
        raise SourceError(f"it is {kind}, not text. Give it the right extension.")
    if _WEB_PAGE.match(head):
        raise SourceError("it is a web page or XML, as a failed download leaves. Fetch or export it again.")
    return head.startswith(codecs.BOM_UTF8) or (configured in (None, "utf-8") and b"\0" not in head)


def detect_encoding(path: Path, configured: str | None) -> str:
    """An encoding in which the whole file decodes."""
    if may_be_utf8(path, configured) and _first_undecodable_line(path, UTF8) is None:
        return UTF8
    sample = _sample(path)
    is_marked = sample.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE))
    encoding = configured if configured and not is_marked else _detect(sample)
    if (line := _first_undecodable_line(path, encoding)) is not None:
        raise SourceError(f"line {line} is not valid {encoding.removesuffix('-sig')}. {_SET_ENCODING}")
    if not configured and not encoding.startswith("utf") and _is_partly_utf8(sample):
        line = _first_undecodable_line(path, UTF8)
        raise SourceError(f"line {line} is not UTF-8, though other text in it is: it mixes encodings. {_SET_ENCODING}")
    return encoding


def encoding_notes(encoding: str, configured: str | None) -> tuple[str, ...]:
    if encoding.startswith("utf") or configured:
        return ()
    name = re.sub(r"^cp(125\d)", r"Windows-\1", encoding)
    return (f"The file is not UTF-8, and was read as {name}. If letters look wrong, set `encoding`.",)


def _detect(sample: bytes) -> str:
    import chardet

    # Other scripts write whole words outside ASCII.
    encodings = (*_LATIN, *_OLD, *(_OTHERS if re.search(rb"[\x80-\xff].?[\x80-\xff]", sample) else ()))
    guesses = chardet.detect_all(sample, ignore_threshold=True, include_encodings=encodings, compat_names=False)
    best = max(guesses, key=lambda guess: guess["confidence"] + _WESTERN_ADVANTAGE * (guess["encoding"] == _WESTERN))
    # The detector calls any text with a stray control character binary.
    if best["encoding"] is None and len(re.findall(rb"[\x00-\x08]", sample)) > max(len(sample) // 50, 8):
        raise SourceError("it holds binary data, not text. Export it again.")
    return best["encoding"] or UTF8


def _sample(path: Path) -> bytes:
    """The lines that are not plain ASCII, since only those tell encodings apart. Of UTF-16 or UTF-32, the start."""
    with open_bytes(path) as file:
        chunk, sample = file.read(_CHUNK), b""
        if chunk.count(b"\0") * 8 > len(chunk):
            return chunk[:4096]
        while len(sample) < _SAMPLE_BYTES and (chunk := chunk + file.readline(_CHUNK)):
            if not chunk.isascii():
                sample += b"".join(line for line in chunk.splitlines(keepends=True) if not line.isascii())
            chunk = file.read(_CHUNK)
    return sample


def _is_partly_utf8(sample: bytes) -> bool:
    """Whether a good part of its lines with accents are UTF-8, which text in a code page is only by chance."""
    lines = [line for line in sample.splitlines() if not line.isascii()]
    return sum("\ufffd" not in line.decode(errors="replace") for line in lines) * 4 > max(len(lines), 1)


def _first_undecodable_line(path: Path, encoding: str) -> int | None:
    try:
        with open_text(path, encoding) as text:
            while text.read(_CHUNK):
                pass
    except UnicodeError:
        with io.TextIOWrapper(open_bytes(path), encoding=encoding, errors="replace", newline="") as lenient:
            return next((number for number, line in enumerate(read_lines(lenient), 1) if "\ufffd" in line), 1)
    return None
