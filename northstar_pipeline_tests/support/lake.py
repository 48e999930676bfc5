"""A real lake in a temporary folder, and real tables in it."""

import json
import uuid
import warnings
from dataclasses import replace
from itertools import count
from pathlib import Path

from northstar_pipeline.lake.lake import Lake
from northstar_pipeline.model.datasets import Dataset, Kind, Stamp
from northstar_pipeline.model.inputs import Input
from northstar_pipeline.model.lake_settings import LakeSettings, Limits
from northstar_pipeline.model.names import DEFAULT_PROJECT, DatasetName, Layer

_KINDS = {Layer.RAW: Kind.LOAD, Layer.PROCESSED: Kind.CLEANING, Layer.RESULTS: Kind.QUERY}
_ids = count(1)


def make_lake(tmp_path, settings=None, limits=None, **options):
    return Lake(tmp_path / ".northstar" / "lake", settings or LakeSettings(), limits or Limits(), **options)


def dataset(name, project=DEFAULT_PROJECT):
    """A dataset that has no data yet."""
    parsed = DatasetName.parse(name, project)
    return Dataset(next(_ids), parsed, _KINDS[parsed.layer])


def put(lake, name, rows, *, project=DEFAULT_PROJECT, stamp=None, keep=(), append=False, partition_by=None):
    """Publish a SELECT's rows, or an Arrow table."""
    target = dataset(name, project)
    with lake.connect([], target, trusted=True) as connection:
        if not isinstance(rows, str):
            connection.duckdb.register("given_rows", rows)
            rows = "SELECT * FROM given_rows"
        staged = (
            connection.merge(rows, None, None, partition_by)
            if append
            else connection.stage(rows, partition_by=partition_by)
        )
        published = staged.publish(stamp or Stamp(uuid.uuid4().hex), keep)
    return Input(target.name.ref, replace(target, published=published))


def read(lake, table, sql=None):
    """The rows of an input, or of a query over it."""
    with lake.connect([table]) as connection:
        return connection.fetch(sql or f"SELECT * FROM {table.ref.sql()}").rows


def read_with_polars(table):
    """The rows that another engine finds in an input's Iceberg metadata."""
    import polars

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", polars.exceptions.PerformanceWarning)
        return polars.scan_iceberg(table.dataset.published.metadata_location).collect().rows()


def metadata_of(table):
    return json.loads(Path(table.dataset.published.metadata_location).read_text())


def stored_files(tmp_path, pattern="*"):
    """The files of every table in the lake that `make_lake` put there."""
    return sorted(path for path in (tmp_path / ".northstar" / "lake" / "tables").rglob(pattern) if path.is_file())


def merge(lake, table, added, removed, key, *, keep=(), **staging):
    """Publish a merge into an input's table."""
    with lake.connect([], table.dataset) as connection:
        return pinned(table, connection.merge(added, removed, key, **staging).publish(Stamp(uuid.uuid4().hex), keep))


def restore(lake, table, published, *, keep=()):
    """Publish an earlier snapshot or a saved candidate again."""
    with lake.connect([], table.dataset) as connection:
        return pinned(table, connection.restage(published).publish(Stamp(uuid.uuid4().hex), keep))


def pinned(table, published):
    return replace(table, dataset=replace(table.dataset, published=published))


def as_listed_in(head, earlier):
    """An earlier state of a table, read through the metadata file of a later one."""
    location = head.dataset.published.metadata_location
    return pinned(earlier, replace(earlier.dataset.published, metadata_location=location))


def iceberg_table(root, name="raw.t"):
    """The table as a user of pyiceberg opens it, with pyiceberg's own file access."""
    from pyiceberg.catalog.sql import SqlCatalog

    catalog = SqlCatalog("northstar", uri=f"sqlite:///{root}/.northstar/lake/iceberg.db")
    return catalog.load_table(f"{DEFAULT_PROJECT}_{name}")
