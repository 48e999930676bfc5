"""Walks an API's pages, and fails rather than stop short of the last or go round in a circle."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any

import httpx2 as httpx

from northstar_pipeline.loads.api.client import ApiClient, ApiUnreachableError, StatusError, resolved, shown
from northstar_pipeline.loads.api.detection import may_be_a_page, ways_to_try
from northstar_pipeline.loads.api.page import Page, read_page, value_at
from northstar_pipeline.loads.api.page_hints import plain
from northstar_pipeline.model.api_settings import ApiSettings, Paging
from northstar_pipeline.model.errors import PassingError, SourceError
from northstar_pipeline.model.remedies import Remedy

_MOST_EMPTY_IN_A_ROW = 100
_PAST_THE_END = (400, 404, 416, 422)
_NUMBERED = (Paging.OFFSET, Paging.PAGE)
_BY_LINK = (Paging.AUTO, Paging.LINK)
_POSITION = re.compile(r"(result)?offset|skip|start(at|index)?|page(number|num|no|index|offset)?")
_CHECK_PAGING = "Check `paging` and `paging_param` in " + Remedy.API_SETTINGS() + "."


@dataclass
class _Progress:
    pages: int = 0
    records: int = 0
    # Of those records, the ones that an earlier page had given.
    repeated: int = 0
    empty_in_a_row: int = 0
    totals: set[int] = field(default_factory=set)
    seen: set[bytes] = field(default_factory=set)

    def add(self, page: Page, repeated: int) -> None:
        self.pages += 1
        self.repeated += repeated
        self.records += len(page.records)
        self.empty_in_a_row = 0 if page.records else self.empty_in_a_row + 1
        # A number no larger than the page may count only the page.
        if page.hints.total is not None and page.hints.total > len(page.records):
            self.totals.add(page.hints.total)

    def is_new(self, thing: object) -> bool:
        digest = blake2b(repr(thing).encode(), digest_size=16).digest()
        is_new = digest not in self.seen
        self.seen.add(digest)
        return is_new

    def has_all_announced(self, last: Page) -> bool:
        return last.hints.total == self.records or last.hints.pages == self.pages


def all_pages(
    client: ApiClient,
    start: httpx.URL,
    settings: ApiSettings,
    record_path: str | None,
    on_position: Callable[[], None] = lambda: None,
) -> Iterator[list[Any]]:
    """Yield each page's records. `on_position` is called for each later page that goes by a number or an offset."""
    progress = _Progress()
    url = _numbered(start, settings, progress) if settings.paging in _NUMBERED else start
    page = read_page(client.get(url), record_path, needs_list=settings.paging not in (*_BY_LINK, Paging.NONE))
    progress.is_new(page.records)
    repeated = 0
    while True:
        progress.add(page, repeated)
        yield page.records[repeated:]
        next_url = _next_url(start, page, settings, progress)
        following = _following(client, next_url, page, settings, progress) if next_url else None
        if next_url is None and settings.paging is Paging.AUTO and progress.pages == 1:
            settings, following = _second_page(client, start, page, settings, progress)
        if following is None:
            break
        repeated = 0
        if _is_by_position(following, settings):
            on_position()
            repeated = _shifted_records(page, following)
        page = following
    if settings.paging is not Paging.NONE:
        _check_nothing_is_left(page, settings, progress)
        _check_total(page, settings, progress)


def _is_by_position(page: Page, settings: ApiSettings) -> bool:
    """Whether the page was asked for by its number or offset, also through a link."""
    numbered = (value for name, value in page.url.params.items() if _POSITION.fullmatch(plain(name)))
    return settings.paging in _NUMBERED or any(value.isdecimal() for value in numbered)


def _shifted_records(last: Page, page: Page) -> int:
    """Count the records at the start of a page that new ones pushed there from the last page.

    A deletion shifts the other way, onto a page that was read already, so the read has to start again.
    """
    before, now = last.hints.total, page.hints.total
    if before is not None and now is not None and len(page.records) < now < before:
        raise pages_moved(page.url)
    first = page.records[0] if page.records else None
    # Without an id, equal records may be true duplicates.
    if not isinstance(first, dict) or "id" not in first or first not in last.records:
        return 0
    tail = last.records[last.records.index(first) :]
    return len(tail) if page.records[: len(tail)] == tail else 0


def pages_moved(url: httpx.URL) -> PassingError:
    return PassingError(
        f"Records of {shown(url)} were deleted or moved while its pages were read, so others may have been missed. "
        "Nothing was loaded. Run again, page by cursor if the API can, or have the URL sort by a field that never "
        "changes. If it has no `id`, set `primary_key` to the field that tells its records apart."
    )


def _second_page(
    client: ApiClient, start: httpx.URL, first: Page, settings: ApiSettings, progress: _Progress
) -> tuple[ApiSettings, Page | None]:
    """Find how the API pages, if the first reply may not be all. An API ignores or refuses a wrong parameter."""
    hints = first.hints
    is_short = settings.check_total and bool(progress.totals)
    if not (is_short or _sign_of_more(first, settings, progress) or may_be_a_page(first)):
        return settings, None
    known = set(map(_identity, first.records))
    for way in ways_to_try(first, settings):
        # An `after` in the source's URL may be a filter, which must stay.
        is_filter = _param(way) in start.params and start.params[_param(way)] not in ("", "0", "1", "*")
        if is_filter or (url := _next_url(start, first, way, progress)) is None:
            continue
        try:
            page = read_page(client.get(url), first.record_path, needs_list=True)
        except ApiUnreachableError:
            raise
        except SourceError:
            continue
        repeated = sum(_identity(record) in known for record in page.records)
        if 2 * repeated < len(page.records) or not (page.records or hints.more_key or is_short):
            progress.is_new(page.records)
            return way, page
    return settings, None


def _identity(record: object) -> str:
    """Other fields, such as an age in seconds, may differ between two requests."""
    return repr(record.get("id", record) if isinstance(record, dict) else record)


def _next_url(start: httpx.URL, page: Page, settings: ApiSettings, progress: _Progress) -> httpx.URL | None:
    hints = page.hints
    # Some APIs offer a link or a cursor from every page, also from an empty one past the end.
    is_past_end = not page.records and not hints.more_key and hints.total == progress.records
    if settings.paging is Paging.NONE or hints.denies_more or is_past_end:
        url = None
    elif settings.paging in _BY_LINK:
        link = _token(page, settings, hints.link)
        url = None if link is None else resolved(page.url, link)
    elif settings.paging is Paging.CURSOR:
        cursor = _token(page, settings, hints.cursor)
        url = None if cursor is None else start.copy_set_param(_param(settings), cursor)
    else:
        # A short page proves nothing, since servers cap and filter their pages.
        has_ended = hints.next_is_empty or (not page.records and not _promises_pages(page, settings, progress))
        url = None if has_ended else _numbered(start, settings, progress)
    # A feed ends with an empty page that points at itself.
    return None if url == page.url and not page.records else url


def _promises_pages(page: Page, settings: ApiSettings, progress: _Progress) -> bool:
    return settings.paging is Paging.PAGE and (page.hints.pages or 0) > progress.pages


def _token(page: Page, settings: ApiSettings, usual: str | None) -> str | None:
    if settings.next_field is not None:
        value = value_at(page.records[-1], settings.next_field) if page.records else None
        if value is None and page.records:
            raise SourceError(f"A record from {shown(page.url)} has no {settings.next_field}. Correct `next_field`.")
    elif settings.next_path is not None:
        value = value_at(page.document, settings.next_path) or None
    else:
        return usual
    if isinstance(value, dict | list | bool):
        raise SourceError(f"The reply from {shown(page.url)} has no link or cursor at `next_path`. Correct it.")
    return None if value is None or value == "" else str(value)


def _param(settings: ApiSettings) -> str:
    return settings.paging_param or settings.paging.value


def _numbered(start: httpx.URL, settings: ApiSettings, progress: _Progress) -> httpx.URL:
    number = progress.records if settings.paging is Paging.OFFSET else settings.first_page + progress.pages
    return start.copy_set_param(_param(settings), number)


def _following(
    client: ApiClient, url: httpx.URL, last: Page, settings: ApiSettings, progress: _Progress
) -> Page | None:
    """The page at `url`, or None if the API has shown that it lies past the end."""
    if not progress.is_new(str(url)) or progress.empty_in_a_row >= _MOST_EMPTY_IN_A_ROW:
        raise SourceError(f"The pages of {shown(url)} go round in a loop after page {progress.pages}. " + _CHECK_PAGING)
    if progress.pages > settings.max_pages:
        raise SourceError(f"{shown(url)} has over {settings.max_pages} pages. Ask for larger ones, or raise max_pages.")
    # A total can count one page only, so one more page is asked for. APIs refuse it, or repeat their last.
    may_be_past_end = settings.paging in _NUMBERED and progress.has_all_announced(last)
    try:
        page = read_page(client.get(url), last.record_path, needs_list=True)
    except SourceError as error:
        if may_be_past_end and isinstance(error, StatusError) and error.status in _PAST_THE_END:
            return None
        raise SourceError(f"Page {progress.pages + 1} failed, so nothing was loaded. " + str(error)) from None
    if not page.records or progress.is_new(page.records):
        return page
    if may_be_past_end:
        return None
    raise SourceError(f"Page {progress.pages + 1} of {shown(url)} repeats an earlier page. " + _CHECK_PAGING)


def _sign_of_more(last: Page, settings: ApiSettings, progress: _Progress) -> str | None:
    hints = last.hints
    says_it_ends = hints.denies_more or hints.next_is_empty or progress.has_all_announced(last)
    if more := hints.more_key or (last.records and hints.next_key):
        return f"its `{more}` says that there are more"
    if settings.check_total and (hints.pages or 0) > progress.pages:
        return f"it announces {hints.pages} pages"
    if progress.pages == 1 and hints.page_size == len(last.records) > 0 and not says_it_ends:
        return "that page is full"
    return None


def _check_nothing_is_left(last: Page, settings: ApiSettings, progress: _Progress) -> None:
    if sign := _sign_of_more(last, settings, progress):
        raise SourceError(
            f"Reading {shown(last.url)} stopped at page {progress.pages}, but {sign}. In "
            + Remedy.API_SETTINGS()
            + ', set `paging` to "cursor", "offset" or "page", or check `next_path`. "none" loads the first page alone.'
        )


def _check_total(last: Page, settings: ApiSettings, progress: _Progress) -> None:
    if not settings.check_total or not progress.totals:
        return
    # The total may move while the pages are read.
    least, most, read = min(progress.totals), max(progress.totals), progress.records - progress.repeated
    if read < least or (least == most < read and last.hints.total == most):
        raise SourceError(
            f"{shown(last.url)} announces {least} records, but its pages gave {read}. In the source's api "
            "settings, check `paging` and `first_page`, or set check_total = false if it counts something else."
        )
