"""Superscripts in a workbook's text. The reader joins them to what they follow, so that 2001³ would read 20013."""

import re
from collections.abc import Iterable
from xml.etree import ElementTree
from zipfile import ZipFile

# Text in one font, and whether that is raised.
Run = tuple[str, bool]

_STRINGS = "xl/sharedStrings.xml"
_RAISED = str.maketrans("0123456789()", "⁰¹²³⁴⁵⁶⁷⁸⁹⁽⁾")


def xlsx_superscripts(archive: ZipFile) -> dict[int, str]:
    """Return the shared strings that have a superscript, by their index."""
    if _STRINGS not in archive.namelist() or b"superscript" not in (content := archive.read(_STRINGS)):
        return {}
    texts = map(rich_text, ElementTree.fromstring(content).iterfind("{*}si"))
    return {index: text for index, text in enumerate(texts) if text}


def rich_text(item: ElementTree.Element) -> str | None:
    """Return a string of an .xlsx file, if it has a superscript."""
    runs = [
        (run.findtext("{*}t", ""), run.find("{*}rPr/{*}vertAlign[@val='superscript']") is not None)
        for run in item.iterfind("{*}r")
    ]
    return with_superscripts(runs) if any(is_raised for _, is_raised in runs) else None


def with_superscripts(runs: Iterable[Run]) -> str:
    """Join runs, with raised digits as Unicode's own. Letters after a digit, as in 1st, are plain as they are."""
    return "".join(
        text.translate(_RAISED) if is_raised and re.search(r"\d", text) else text for text, is_raised in runs
    )
