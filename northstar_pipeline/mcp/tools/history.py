"""What changed in a table, and why."""

from typing import Annotated

from pydantic import Field

from northstar_pipeline.mcp.arguments import Limit, Name, Offset
from northstar_pipeline.mcp.caps import page
from northstar_pipeline.mcp.tools.browsing import in_own_project
from northstar_pipeline.service import documents
from northstar_pipeline.service.caller import Caller
from northstar_pipeline.service.documents import Document, plain
from northstar_pipeline.service.reading import history as publications

_End = Annotated[str | int | None, Field(description="A publication's number, an ISO time, a date or a tag.")]


def history(caller: Caller, name: Name, offset: Offset = 0, limit: Limit = 30) -> Document:
    """List a dataset's publications, newest first: when, which version, the rows that moved, and the column totals.

    A `readable` one can be compared with `diff`, and read with `query` and its `at` as `as_of`.
    """
    found = publications.history(*in_own_project(caller, name)).publications
    return page("publications", [plain(publication) for publication in reversed(found)], offset, limit)


def diff(
    caller: Caller,
    name: Name,
    before: _End = None,
    after: _End = None,
    held: Annotated[bool, Field(description="Compare the change that the guard holds with what is published.")] = False,
) -> Document:
    """Say how a table changed between two publications, and why. By default they are the last two.

    You get the rows `added`, `removed` and `changed`, each column's total before and after, example rows, and the
    `causes`: which input, file or edit. Use it for questions such as "why did revenue change since Monday?".
    """
    caller, name = in_own_project(caller, name)
    first, last = (None if end is None else str(end) for end in (before, after))
    found = publications.diff_held(caller, name) if held else publications.diff(caller, name, first, last)
    return documents.difference(found)
