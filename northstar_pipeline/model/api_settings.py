"""The `[sources.NAME.api]` table of northstar.toml."""

from enum import StrEnum
from typing import Self

from pydantic import Field, model_validator

from northstar_pipeline.model.sections import Section


class Paging(StrEnum):
    AUTO = "auto"
    LINK = "link"
    CURSOR = "cursor"
    OFFSET = "offset"
    PAGE = "page"
    NONE = "none"


class ApiSettings(Section):
    """How to sign in to an API, and how to page through it."""

    token: str | None = None
    """Sent as `Bearer TOKEN`. For another scheme, write it out, as in `"Token ${KEY}"`."""
    token_header: str = "Authorization"
    """The header for the token. Any other than the default gets the token as it is."""
    headers: dict[str, str] = Field(default_factory=dict)
    """More headers, whose values may hold `${VARIABLE}`."""
    paging: Paging = Paging.AUTO
    """How the next page is asked for."""
    paging_param: str | None = None
    """The parameter for the cursor, offset or page number, if it is not named as `paging` is."""
    next_path: str | None = None
    """The dotted path of the next link or cursor in a reply."""
    next_field: str | None = None
    """The field of a page's last record that is the cursor."""
    first_page: int = Field(default=1, ge=0)
    """The number of the first page."""
    check_total: bool = True
    """Compares the records and pages read with the totals that the API announces."""
    read_twice: bool = True
    """Reads offsets and numbered pages a second time, to notice a record that moved between them."""
    since_param: str | None = None
    """With a `cursor`, the parameter that carries the last value loaded. The API must include records equal to it."""
    timeout: float = Field(default=30, gt=0)
    """The seconds of silence to allow. A whole reply may take 20 times as long."""
    retries: int = Field(default=4, ge=0, le=20)
    """How often a request is tried again."""
    max_pages: int = Field(default=100_000, ge=1)
    """More pages than this fail the load."""

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if self.token is not None and "${" not in self.token:
            raise ValueError('keep the token in an environment variable, and write token = "${ITS_NAME}"')
        if self.paging_param and self.paging in (Paging.AUTO, Paging.LINK, Paging.NONE):
            raise ValueError('paging_param needs paging = "cursor", "offset" or "page"')
        if self.next_field and self.paging is not Paging.CURSOR:
            raise ValueError('next_field needs paging = "cursor"')
        return self
