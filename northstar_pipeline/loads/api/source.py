"""A JSON API as a source of one table."""

from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import httpx2 as httpx

from northstar_pipeline.loads.api.client import ApiClient, shown
from northstar_pipeline.loads.api.pagination import all_pages, pages_moved
from northstar_pipeline.loads.extract import Extract
from northstar_pipeline.loads.nested.exclusions import key_remover
from northstar_pipeline.loads.reading import blamed_on
from northstar_pipeline.loads.record_spool import RecordSpool
from northstar_pipeline.model.naming import normalize_name
from northstar_pipeline.model.source_settings import SourceSettings


def extract(source: SourceSettings, scratch: Path, since: tuple[str, str] | None = None) -> Extract:
    """Read every page before returning, so that a failed page gives no rows at all.

    A record that moves or is deleted shifts others past an offset or a page number, and no reply shows that. So such
    pages are read twice, and the second read is loaded if it has every record of the first.
    """
    scratch.mkdir(parents=True, exist_ok=True)
    with closing(ApiClient(source.url, source.api)) as client:
        url = client.url
        if since is not None and source.api.since_param is not None:
            url = url.copy_set_param(source.api.since_param, since[1])
        first = last = _Read(source, scratch, may_be_repeated=source.api.read_twice)
        first.run(client, url)
        if first.must_be_repeated:
            last = _Read(source, scratch, key=first.key)
            last.run(client, url)
            if any(last.counts[record] != count for record, count in first.counts.items()):
                raise pages_moved(url)
    return Extract(last.spool.arrow())


class _Read:
    """One pass over the pages. `counts` says how often each record came, by the hash of its `key` fields."""

    def __init__(
        self, source: SourceSettings, scratch: Path, key: Sequence[str] | None = None, may_be_repeated: bool = False
    ) -> None:
        self._source = source
        self._may_be_repeated = may_be_repeated
        self.must_be_repeated = False
        self.key = key
        self.counts: Counter[int] = Counter()
        self.spool = RecordSpool(scratch)

    def run(self, client: ApiClient, url: httpx.URL) -> None:
        source, without_excluded = self._source, key_remover(self._source)
        is_counted = self.key is not None
        for number, records in enumerate(all_pages(client, url, source.api, source.record_path, self._on_position)):
            if self.key is None and records:
                self.key = _key_of(records, source.primary_key or ())
            if is_counted or self.must_be_repeated or number == 0:
                self.counts.update(map(self._identity, records))
            if not self.must_be_repeated:
                with blamed_on(shown(url)):
                    self.spool.add(without_excluded(records))

    def _on_position(self) -> None:
        self.must_be_repeated = self._may_be_repeated

    def _identity(self, record: object) -> int:
        return hash(repr([*map(record.get, self.key)] if self.key and isinstance(record, dict) else record))


def _key_of(page: Sequence[Any], declared: Sequence[str]) -> list[str]:
    """Return the fields that tell a page's records apart, since others may differ between two reads.

    They are the declared key, or else `id` or the first other field that is different in each record.
    """
    if not all(isinstance(record, dict) for record in page):
        return []
    wanted = set(map(normalize_name, declared))
    if key := [name for name in page[0] if normalize_name(name) in wanted]:
        return key
    plain = [name for name, value in page[0].items() if isinstance(value, str | int)]
    names = sorted(plain, key=lambda name: (normalize_name(name) != "id", not name.lower().endswith("id")))
    return next(([name] for name in names if len({repr(record.get(name)) for record in page}) == len(page)), [])
