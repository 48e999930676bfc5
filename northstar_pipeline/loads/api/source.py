"""A JSON API as a source of one table."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from northstar_pipeline.loads.extract import Extract
from northstar_pipeline.model.loads import SourceTable
from northstar_pipeline.model.source_settings import SourceSettings


def table_keys(source: SourceSettings) -> list[SourceTable]:
    """The table has no name of its own, and takes the source's."""
    return [SourceTable(key="records", name="")]


@contextmanager
def extract(source: SourceSettings, key: str, scratch: Path, since: tuple[str, str] | None = None) -> Iterator[Extract]:
    """Reads every page on entry, so that a failed page gives no rows at all."""
    # Imported here so that listing sources stays light.
    from northstar_pipeline.loads.api.client import ApiClient, shown
    from northstar_pipeline.loads.api.pagination import all_pages
    from northstar_pipeline.loads.nested.exclusions import key_remover
    from northstar_pipeline.loads.reading import blamed_on
    from northstar_pipeline.loads.record_spool import RecordSpool

    scratch.mkdir(parents=True, exist_ok=True)
    with closing(ApiClient(source.url, source.api)) as client:
        url = client.url
        if since is not None and source.api.since_param is not None:
            url = url.copy_set_param(source.api.since_param, since[1])
        spool, without_excluded = RecordSpool(scratch), key_remover(source)
        for records in all_pages(client, url, source.api, source.record_path):
            with blamed_on(shown(url)):
                spool.add(without_excluded(records))
    yield Extract(spool.arrow())
