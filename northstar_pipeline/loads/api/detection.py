"""Lists the ways in which an API that gives no link may want to be asked for its second page."""

import re
from collections.abc import Iterator

from northstar_pipeline.loads.api.page import Page
from northstar_pipeline.loads.api.page_hints import plain
from northstar_pipeline.model.api_settings import ApiSettings, Paging

_USUAL_CURSOR_PARAMS = ("cursor", "start_cursor", "after", "page_token", "pagination_token")
_USUAL_OFFSET_PARAMS = ("offset", "$offset", "skip")
# A reply of this many records may be a page, even if it says nothing of pages.
_USUAL_SIZES = (25, 30, 50, 100, 200, 250, 500, 1000, 2000, 5000, 10_000)


def may_be_a_page(page: Page) -> bool:
    hints = page.hints
    says_it_ends = hints.denies_more or hints.next_is_empty or hints.total == len(page.records) or hints.pages == 1
    return not says_it_ends and len(page.records) in _USUAL_SIZES


def ways_to_try(first: Page, settings: ApiSettings) -> Iterator[ApiSettings]:
    """Yield the settings for each way, the likeliest first. The caller keeps the first that gives new records."""
    hints = first.hints

    def way(paging: Paging, param: str, **more: object) -> ApiSettings:
        return settings.model_copy(update={"paging": paging, "paging_param": param, **more})

    if hints.cursor_key:
        yield from (way(Paging.CURSOR, param) for param in _cursor_params(hints.cursor_key))
        return
    if hints.page_number:
        key, number = hints.page_number
        yield from (way(Paging.PAGE, param, first_page=number) for param in dict.fromkeys([key, "page"]))
    # Offsets count the records read, so they fit only a read from the very first one.
    if hints.offset and hints.offset[1] == 0:
        yield way(Paging.OFFSET, hints.offset[0])
    if hints.page_number or (hints.offset and hints.offset[1]):
        return
    if hints.more_key and all(isinstance(record, dict) and record.get("id") for record in first.records):
        yield way(Paging.CURSOR, "starting_after", next_field="id")
    own = ("resultOffset",) if plain(hints.more_key or "") == "exceededtransferlimit" else ()
    yield from (way(Paging.OFFSET, param) for param in own or _USUAL_OFFSET_PARAMS)
    # Page 1 comes first, since it is the second where pages count from 0.
    yield from (way(Paging.PAGE, "page", first_page=number) for number in (0, 1))


def _cursor_params(key: str) -> list[str]:
    """List the parameters that may take a cursor back: `cursor` for `next_cursor`, `pageToken` for `nextPageToken`."""
    rest = re.sub(r"(?i)^(?:x-)?next[-_]?", "", key)
    stem = rest if key[0].isupper() else rest[:1].lower() + rest[1:]
    return [param for param in dict.fromkeys([stem, key, *_USUAL_CURSOR_PARAMS]) if param]
