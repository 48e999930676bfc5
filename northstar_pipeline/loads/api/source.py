"""A JSON API as a source of one table."""

from contextlib import closing
from pathlib import Path

from northstar_pipeline.loads.api.client import ApiClient, shown
from northstar_pipeline.loads.api.pagination import all_pages
from northstar_pipeline.loads.extract import Extract
from northstar_pipeline.loads.nested.exclusions import key_remover
from northstar_pipeline.loads.reading import blamed_on
from northstar_pipeline.loads.record_spool import RecordSpool
from northstar_pipeline.model.source_settings import SourceSettings


def extract(source: SourceSettings, scratch: Path, since: tuple[str, str] | None = None) -> Extract:
    """Read every page before returning, so that a failed page gives no rows at all."""
    scratch.mkdir(parents=True, exist_ok=True)
    with closing(ApiClient(source.url, source.api)) as client:
        url = client.url
        if since is not None and source.api.since_param is not None:
            url = url.copy_set_param(source.api.since_param, since[1])
        spool, without_excluded = RecordSpool(scratch), key_remover(source)
        for records in all_pages(client, url, source.api, source.record_path):
            with blamed_on(shown(url)):
                spool.add(without_excluded(records))
    return Extract(spool.arrow())
