"""Reads what a reply says, beside its records, about further pages.

APIs build these keys from the same few words, so a key is recognised by its words, wherever it stands.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

# Keys are matched in lower case, with letters only.
_FILLER = (
    "(?:x|ms|odata|is|has|have|are|page|pages|url|uri|link|href|path|cursor|token|offset|start|starting|marker|key|id|"
    "max|min|number|num|index|position|batch|set|query|search|scroll|record|records|result|results|item|items|row|rows|"
    "data|entries|elements|in|collection|available|exists?)*"
)


def _around(words: str) -> re.Pattern[str]:
    return re.compile(f"{_FILLER}(?:{words}){_FILLER}")


_NEXT = _around("next|continuation")
# These hold the next position in some APIs, and only the present one in others.
_MAYBE_NEXT = re.compile(f"{_around('after').pattern}|(?:end)?cursor|offset|scrollid|pagetoken|marker|bookmark")
_HAS_MORE = re.compile(f"{_around('more').pattern}|(?:is|has)next(?:page)?")
_CUT_SHORT = _around("truncated|incomplete|exceededtransferlimit")
_IS_LAST = re.compile("(?:is)?last(?:page)?|(?:is)?endof(?:stream|list|data|results)")
_ENVELOPE = re.compile(r".*(?:meta|pagin|pager|cursor).*|pages?|page(?:context|details)|.*info|links|additionaldata")
_RECORDS = "(?:count|size|hits|matches|(?:result|item|record|row|element|object)s?(?:count)?|entries)"
_TOTAL = re.compile(f"(?:x|xwp|xpagination)?total{_RECORDS}?|odatacount|numfound|nbhits|numbermatched")
_COUNT = re.compile("(?:x?pagination)?(?:record|result|item)?count")
_PAGES = re.compile("(?:x|xwp|xpagination)?(?:(?:total|num|nb|numberof)?pages|(?:total)?pagecount|lastpage)")
_PAGE_SIZE = re.compile("limit|(?:items|results|hits)?perpage|pagesize|maxresults|top")
_PAGE_NUMBER = re.compile("(?:current)?page(?:number|no|index)?")
_OFFSET = re.compile("offset|start(?:at|index)?|skip")
_LINK_PARTS = ("href", "url", "uri", "link")
_DEEPEST = 4


@dataclass(frozen=True)
class PageHints:
    """What a reply says about further pages. Keys are as the API spells them."""

    link: str | None = None
    cursor: str | None = None
    cursor_key: str | None = None
    # A key that says that there is more, and one that holds a link or a cursor.
    more_key: str | None = None
    next_key: str | None = None
    denies_more: bool = False
    next_is_empty: bool = False
    total: int | None = None
    pages: int | None = None
    page_size: int | None = None
    # The key and the value with which the reply, or else the request, says where this page starts.
    page_number: tuple[str, int] | None = None
    offset: tuple[str, int] | None = None


@dataclass(frozen=True)
class _Entry:
    key: str
    value: Any
    # It is at the top, on the way to the records, or in an object that is named for paging.
    is_about_pages: bool = True


def read_hints(
    document: object, record_path: str, records: int, headers: Mapping[str, str], query: Mapping[str, str]
) -> PageHints:
    entries = list(_entries(document, record_path))
    entries += [_Entry(key, value) for key, value in headers.items() if key.lower().startswith("x-")]
    entries.append(_Entry("total", headers.get("content-range", "").rpartition("/")[2]))
    asked = [_Entry(key, value) for key, value in query.items()]

    def under(name: re.Pattern[str]) -> list[_Entry]:
        return [entry for entry in entries if name.fullmatch(plain(entry.key))]

    def flags(name: re.Pattern[str], wanted: bool) -> list[_Entry]:
        return [entry for entry in under(name) if _flag(entry.value) is wanted]

    def largest(name: re.Pattern[str], among: list[_Entry] = entries) -> int | None:
        return max((number for _, number in _numbers(name, among)), default=None)

    nexts = [
        entry for entry in under(_NEXT) if _flag(entry.value) is None and not _HAS_MORE.fullmatch(plain(entry.key))
    ]
    # A next cursor of 0 is none, and an `offset` of 20 is where this page starts.
    pointers = [found for entry in nexts if entry.value and entry.value != "0" for found in _unwrapped(entry)]
    if not any(entry.is_about_pages for entry in nexts):
        maybe = [entry for entry in under(_MAYBE_NEXT) if entry.is_about_pages and isinstance(entry.value, str)]
        pointers += [e for e in maybe if e.value and (not e.value.isdecimal() or plain(e.key) != "offset")]
    tokens = [(entry.key, str(entry.value)) for entry in pointers if type(entry.value) in (str, int)]
    cursor_key, cursor = next((pair for pair in tokens if "://" not in pair[1] and "?" not in pair[1]), (None, None))
    claims = [*flags(_HAS_MORE, True), *flags(_CUT_SHORT, True), *flags(_NEXT, True)]
    claims += [e for e in (*flags(_IS_LAST, False), *flags(re.compile("done"), False)) if e.is_about_pages]
    denials = [entry for entry in (*flags(_HAS_MORE, False), *flags(_IS_LAST, True)) if entry.is_about_pages]
    denies_more = bool(denials) and not claims
    # `count` is the size of the whole in some APIs, and of the page in others.
    totals = [largest(_TOTAL), count if (count := largest(_COUNT) or 0) > records else None]
    return PageHints(
        link=next((token for _, token in tokens if _is_link(token)), None),
        cursor=cursor,
        cursor_key=cursor_key,
        more_key=claims[0].key if claims else None,
        next_key=pointers[0].key if pointers and not denies_more else None,
        denies_more=denies_more,
        next_is_empty=any(entry.is_about_pages for entry in nexts) and not pointers,
        total=max((total for total in totals if total is not None), default=None),
        pages=largest(_PAGES),
        page_size=largest(_PAGE_SIZE) or largest(_PAGE_SIZE, asked),
        page_number=next(_numbers(_PAGE_NUMBER, asked + entries), None),
        offset=next(_numbers(_OFFSET, asked + entries), None),
    )


def reported_error(document: object) -> object:
    """What went wrong, if the reply reports a failure under a status of 200."""
    if not isinstance(document, dict):
        return None
    for key in ("error", "errors"):
        if document.get(key) and type(document[key]) is not int:
            return document[key]
    if document.get("ok") is False or document.get("success") is False or document.get("status") == "error":
        return document.get("message") or "no reason given"
    return None


def plain(key: str) -> str:
    return "".join(filter(str.isalpha, key.lower()))


def _entries(value: object, record_path: str, is_about_pages: bool = True, depth: int = 0) -> Iterator[_Entry]:
    """The members around the records. A record's own `next` or `total` says nothing about pages."""
    if not isinstance(value, dict) or depth > _DEEPEST:
        return
    step, _, rest = record_path.partition(".")
    for key, member in value.items():
        if key == record_path:
            continue
        yield _Entry(key, member, is_about_pages)
        if key == step:
            yield from _entries(member, rest, True, depth)
        elif plain(key) == "links" and isinstance(member, list):
            links = (link for link in member if isinstance(link, dict))
            yield from (_Entry(str(link.get("rel") or link.get("relation")), link, is_about_pages) for link in links)
        elif not _NEXT.fullmatch(plain(key)) and not plain(key).startswith(("prev", "before")):
            yield from _entries(member, "", bool(_ENVELOPE.fullmatch(plain(key))), depth + 1)


def _unwrapped(entry: _Entry) -> list[_Entry]:
    """Take the link or cursor out of a `next` object. Beside a cursor, a bare query would drop the URL's filters."""
    if not isinstance(entry.value, dict):
        return [entry]
    parts = [_Entry(key, value) for key, value in entry.value.items() if value]
    links = [part for part in parts if part.key in _LINK_PARTS]
    cursors = [part for part in parts if _MAYBE_NEXT.fullmatch(plain(part.key))]
    cursors += [part for part in parts if _PAGE_NUMBER.fullmatch(plain(part.key))]
    if links and not (cursors and str(links[0].value).startswith("?")):
        return links + cursors
    return cursors or ([entry] if parts else [])


def _numbers(name: re.Pattern[str], entries: list[_Entry]) -> Iterator[tuple[str, int]]:
    for entry in entries:
        is_number = type(entry.value) in (int, str) and str(entry.value).isdecimal() and len(str(entry.value)) < 19
        if is_number and entry.is_about_pages and name.fullmatch(plain(entry.key)):
            yield entry.key, int(entry.value)


def _flag(value: object) -> bool | None:
    return {"true": True, "false": False}.get(str(value).lower()) if isinstance(value, bool | str) else None


def _is_link(text: str) -> bool:
    return text.startswith(("http://", "https://", "/")) or "?" in text
