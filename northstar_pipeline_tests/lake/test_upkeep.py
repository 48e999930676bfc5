import os
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from northstar_pipeline.model.errors import PlatformError
from northstar_pipeline.model.lake_settings import Limits
from northstar_pipeline_tests.support.lake import (
    dataset,
    make_lake,
    metadata_of,
    put,
    read,
    read_with_polars,
    stored_files,
)

CHILD = """
import os, pathlib, resource, signal, sys
from northstar_pipeline_tests.support.lake import make_lake, put
lake = make_lake(pathlib.Path(sys.argv[1]))
"""
KILLED_BEFORE_THE_COMMIT = """
from pyiceberg.catalog.sql import SqlCatalog
write = SqlCatalog._write_metadata
def write_and_die(self, **arguments):
    write(**arguments)
    os.kill(os.getpid(), signal.SIGKILL)
SqlCatalog._write_metadata = write_and_die
put(lake, "raw.t", "SELECT 'never' AS b")
"""
OUT_OF_SPACE = """
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
put(lake, "raw.t", "SELECT hash(range) AS a FROM range(100000)")
"""


def run_child(tmp_path, script):
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[3])}
    command = [sys.executable, "-c", CHILD + script, tmp_path]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def test_a_killed_writer_leaves_the_old_table_and_is_cleaned_up(lake, tmp_path):
    table = put(lake, "raw.t", "SELECT 1 AS a")
    before = stored_files(tmp_path)
    assert run_child(tmp_path, KILLED_BEFORE_THE_COMMIT).returncode == -signal.SIGKILL
    assert len(stored_files(tmp_path)) == 2 * len(before)
    with lake.connect([], dataset("raw.t")) as living:
        staged = living.stage("SELECT 2 AS a")
        assert lake.recover(table.dataset) == table.dataset.published
        assert living.fetch(f"FROM {staged.relation}").rows == [(2,)]
    assert stored_files(tmp_path) == before
    assert list(tmp_path.rglob("*.parquet")) == stored_files(tmp_path, "*.parquet")


def test_a_full_disk_leaves_the_old_table(lake, tmp_path):
    table = put(lake, "raw.t", "SELECT 1 AS a")
    assert "PlatformError: The disk that holds the lake is full" in run_child(tmp_path, OUT_OF_SPACE).stderr
    assert list(tmp_path.rglob("*.parquet")) == stored_files(tmp_path, "*.parquet")
    assert lake.recover(table.dataset) == table.dataset.published


def test_a_snapshots_clock_starts_when_it_is_replaced(lake, tmp_path, clock):
    old = put(lake, "raw.t", "SELECT 1 AS a")
    clock.hours_ahead = 1000
    new = put(lake, "raw.t", "SELECT 2 AS a")
    clock.hours_ahead += 0.9
    lake.recover(new.dataset)
    assert read(make_lake(tmp_path), old) == [(1,)]
    clock.hours_ahead += 0.2
    lake.recover(new.dataset)
    assert len(stored_files(tmp_path)) == 4
    assert read(lake, new) == read_with_polars(new) == [(2,)]
    with pytest.raises(PlatformError, match="missing"):
        read(make_lake(tmp_path), old)


def test_files_outlive_the_longest_build(tmp_path, clock):
    lake = make_lake(tmp_path, limits=Limits(build_seconds=7200))
    old = put(lake, "raw.t", "SELECT 1 AS a")
    put(lake, "raw.t", "SELECT 2 AS a")
    clock.hours_ahead = 1.9
    newest = put(lake, "raw.t", "SELECT 3 AS a")
    assert len(metadata_of(newest)["snapshots"]) == 1
    assert read(lake, old) == [(1,)]


def test_appended_rows_never_expire(lake, tmp_path, clock):
    put(lake, "raw.t", "SELECT -1 AS a")
    for n in range(4):
        clock.hours_ahead += 48
        table = put(lake, "raw.t", f"SELECT {n} AS a", append=n > 0)
    clock.hours_ahead += 48
    lake.recover(table.dataset)
    assert read(lake, table) == [(0,), (1,), (2,), (3,)]
    assert len(stored_files(tmp_path)) == 4 + 3


def test_metadata_and_files_stop_growing(lake, tmp_path, clock):
    sizes, ids = [], []
    for n in range(12):
        clock.hours_ahead += 2
        table = put(lake, "raw.t", f"SELECT current_date AS c{n}", partition_by=f"c{n}", keep=ids[:1] + ids[-1:])
        ids.append(table.dataset.published.snapshot_id)
        keys = ("snapshots", "schemas", "partition-specs", "snapshot-log", "metadata-log")
        sizes.append((*(len(metadata_of(table)[key]) for key in keys), len(stored_files(tmp_path))))
    # Four snapshots have a list, a manifest and a data file, as the last to expire may still have a reader.
    assert set(sizes[5:]) == {(3, 3, 3, 3, 1, 4 * 3 + 2)}


def test_a_lost_catalog_costs_no_data(lake, tmp_path):
    table = put(lake, "raw.t", "SELECT 1 AS a")
    (tmp_path / ".northstar/lake/iceberg.db").unlink()
    again = make_lake(tmp_path)
    assert again.recover(table.dataset) == table.dataset.published
    assert read(again, put(again, "raw.t", "SELECT 2 AS a", append=True)) == [(1,), (2,)]


def test_a_deleted_table_is_built_again_and_a_damaged_one_can_be_dropped(lake, tmp_path):
    table = put(lake, "raw.t", "SELECT 1 AS a")
    shutil.rmtree(tmp_path / ".northstar/lake/tables")
    assert lake.recover(table.dataset) is None
    table = put(lake, "raw.t", "SELECT 2 AS a")
    Path(table.dataset.published.metadata_location).write_text("{")
    with pytest.raises(PlatformError, match="damaged"):
        lake.recover(table.dataset)
    lake.drop(table.dataset)
    assert lake.recover(table.dataset) is None


def relocated(root, table):
    lake = make_lake(root)
    moved = lake.relocate([table.dataset, dataset("raw.unbuilt")])
    assert list(moved) == [table.dataset.id]
    return lake, replace(table, dataset=replace(table.dataset, published=moved[table.dataset.id]))


def test_a_moved_workspace_works_on_its_own_files(tmp_path):
    lake = make_lake(tmp_path / "a")
    put(lake, "raw.t", "SELECT 1 AS n, DATE '2024-01-01' AS day", partition_by="day")
    table = put(lake, "raw.t", "SELECT 2 AS n, DATE '2024-02-01' AS day, 'x' AS b", append=True, partition_by="day")
    rows = read(lake, table)
    (tmp_path / "a").rename(tmp_path / "b")
    _, once = relocated(tmp_path / "b", table)
    assert relocated(tmp_path / "b", table)[1] == once
    (tmp_path / "b").rename(tmp_path / "c")
    lake, twice = relocated(tmp_path / "c", table)
    assert replace(twice.dataset.published, metadata_location=None) == replace(
        table.dataset.published, metadata_location=None
    )
    assert read(lake, twice) == read_with_polars(twice) == rows
    assert [path.name for path in tmp_path.iterdir()] == ["c"]


@pytest.mark.parametrize("announced", [True, False])
def test_a_copy_never_touches_the_original(tmp_path, clock, announced):
    table = put(make_lake(tmp_path / "a"), "raw.t", "SELECT 1 AS n")
    shutil.copytree(tmp_path / "a", tmp_path / "a copy")
    before = {path: path.read_bytes() for path in (tmp_path / "a").rglob("*") if path.is_file()}
    lake = relocated(tmp_path / "a copy", table)[0] if announced else make_lake(tmp_path / "a copy")
    appended = put(lake, "raw.t", "SELECT 2 AS n", append=True)
    clock.hours_ahead = 100
    lake.recover(appended.dataset)
    assert read(lake, appended) == [(1,), (2,)]
    lake.drop(appended.dataset)
    assert before == {path: path.read_bytes() for path in (tmp_path / "a").rglob("*") if path.is_file()}
