"""One reply, taken apart into its records and what it says about the next."""

import re
from dataclasses import dataclass, replace
from typing import Any

import httpx2 as httpx

from northstar_pipeline.loads.api.client import ApiResponse, excerpt, shown
from northstar_pipeline.loads.api.page_hints import PageHints, read_hints, reported_error
from northstar_pipeline.loads.records import find_records, guess_record_path, json_text, parse_json
from northstar_pipeline.model.errors import SourceError

# The HTTP library's own parser cuts a link short at a semicolon.
_LINK = re.compile(r'<([^>]*)>((?:"[^"]*"|[^<"])*)')
_RELATIONS = re.compile(r""";\s*rel\s*=\s*["']?([^"';,]*)""", re.I)


@dataclass(frozen=True)
class Page:
    url: httpx.URL
    document: object
    # None until a page has shown where the records are.
    record_path: str | None
    records: list[Any]
    hints: PageHints


def read_page(reply: ApiResponse, record_path: str | None, needs_list: bool) -> Page:
    try:
        document = [] if reply.response.status_code == httpx.codes.NO_CONTENT else parse_json(reply.body)
        match document:
            case [dict(summary), list(listed)]:
                document = {**summary, "1": listed}
        if error := reported_error(document):
            raise SourceError(f"it reports an error: {excerpt(json_text(error))}. Put that right and run again.")
        path = guess_record_path(document) if record_path is None else record_path
        records = [] if document in ([], {}) else find_records(document, path)
        is_one_record = records == [document]
        if is_one_record and (needs_list or (record_path is None and _may_be_empty_page(document))):
            raise SourceError(
                f"it has no list of records: {excerpt(json_text(document))}. Set `record_path` to their key."
            )
    except SourceError as error:
        raise SourceError(f"The reply from {shown(reply.url)} cannot be loaded: " + str(error)) from None
    hints = read_hints(document, path, len(records), reply.response.headers, reply.url.params)
    if is_one_record:
        hints = PageHints(more_key=hints.more_key)
    return Page(reply.url, document, path if records else record_path, records, _with_header_link(hints, reply))


def value_at(document: object, path: str) -> object:
    """None where the path leads nowhere, since APIs leave the key out on their last page."""
    if not path:
        return document
    members = dict(enumerate(document)) if isinstance(document, list) else document
    if not isinstance(members, dict):
        return None
    # A key may hold dots itself, as `@odata.nextLink` does.
    step = max((key for key in members if f"{path}.".startswith(f"{key}.")), key=lambda k: len(str(k)), default=None)
    return None if step is None else value_at(members[step], path[len(str(step)) + 1 :])


def _may_be_empty_page(value: object, depth: int = 0) -> bool:
    if not isinstance(value, dict) or depth > 2:
        return False
    return value.get("data", ...) is None or any(v == [] or _may_be_empty_page(v, depth + 1) for v in value.values())


def _with_header_link(hints: PageHints, reply: ApiResponse) -> PageHints:
    for target, parameters in _LINK.findall(reply.response.headers.get("Link", "")):
        if any("next" in relations.lower().split() for relations in _RELATIONS.findall(parameters)):
            if 'results="false"' in parameters:
                return replace(hints, denies_more=True)
            return replace(hints, link=target, next_key="Link", next_is_empty=False, denies_more=False)
    return hints
