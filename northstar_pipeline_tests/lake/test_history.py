"""Earlier snapshots, other engines' references, and saved candidates."""

from dataclasses import replace
from datetime import date
from pathlib import Path

import pyarrow as pa
import pytest

from northstar_pipeline.lake import sweeping
from northstar_pipeline.model.datasets import Stamp
from northstar_pipeline.model.errors import DependencyError
from northstar_pipeline.model.inputs import Input
from northstar_pipeline_tests.support.lake import (
    as_listed_in,
    dataset,
    iceberg_table,
    make_lake,
    merge,
    metadata_of,
    pinned,
    put,
    read,
    read_with_polars,
    restore,
    stored_files,
)


def ids(*tables):
    return {table.dataset.published.snapshot_id for table in tables}


def id_of(table):
    return table.dataset.published.snapshot_id


def swept(lake, table, clock):
    clock.hours_ahead += 2
    return pinned(table, lake.recover(table.dataset))


def saved(lake, name, stage, table="raw.t"):
    target = dataset(table)
    with lake.connect([], target) as connection:
        return Input(target.name.ref, replace(target, published=stage(connection).save(name)))


def test_a_snapshot_kept_for_good_holds_only_its_own_files(lake, tmp_path, clock):
    first = put(lake, "raw.t", "SELECT DATE '2024-01-01' AS day", partition_by="day")
    for n in range(4):
        head = put(lake, "raw.t", f"SELECT {n} AS n", keep=ids(first))
    head = swept(lake, head, clock)
    assert lake.snapshots(head.dataset) == ids(first, head)
    assert read(make_lake(tmp_path), as_listed_in(head, first)) == [(date(2024, 1, 1),)]
    assert read_with_polars(head) == [(3,)]
    sizes = {str(path): path.stat().st_size for path in stored_files(tmp_path, "*.parquet")}
    now, then = (lake.snapshot_files(head.dataset, id_of(table)) for table in (head, first))
    assert sizes == now | then
    assert lake.disk_use(head.dataset) == (sum(now.values()), sum(then.values()))


def test_expiry_drops_the_schema_and_spec_and_frees_the_files_later(lake, tmp_path, clock):
    first = put(lake, "raw.t", "SELECT DATE '2024-01-01' AS day", partition_by="day")
    head = put(lake, "raw.t", "SELECT 1 AS n", keep=ids(first))
    assert lake.expire(head.dataset, ids(first)) == head.dataset.published
    head = pinned(head, lake.expire(head.dataset, ()))
    assert [len(metadata_of(head)[key]) for key in ("snapshots", "schemas", "partition-specs")] == [1, 1, 1]
    with pytest.raises(DependencyError, match="no longer kept"):
        restore(lake, head, first.dataset.published)
    lake.recover(head.dataset)
    assert read(make_lake(tmp_path), first) == [(date(2024, 1, 1),)]
    swept(lake, head, clock)
    assert len(stored_files(tmp_path)) == 4


def test_a_rollback_copies_nothing_and_its_files_outlive_the_snapshot_that_wrote_them(lake, tmp_path, clock):
    first = put(lake, "raw.t", "SELECT 1 AS n, DATE '2024-01-01' AS day", partition_by="day")
    wrong = put(lake, "raw.t", "SELECT 'x' AS n", keep=ids(first))
    files = stored_files(tmp_path, "*.parquet")
    back = restore(lake, wrong, first.dataset.published, keep=ids(wrong))
    assert read_with_polars(back) == [(1, date(2024, 1, 1))]
    head = swept(lake, put(lake, "raw.t", "SELECT 2 AS n", keep=ids(wrong, back)), clock)
    assert set(files) < set(stored_files(tmp_path, "*.parquet"))
    assert read(make_lake(tmp_path), as_listed_in(head, back)) == [(1, date(2024, 1, 1))]


def test_a_sweep_reads_few_snapshots_however_many_are_kept(lake, clock, monkeypatch):
    kept = set()
    for n in range(12):
        kept |= ids(put(lake, "raw.t", f"SELECT {n} AS n", keep=kept))
    put(lake, "raw.t", "SELECT -1 AS n", keep=kept)
    head = put(lake, "raw.t", "SELECT -2 AS n", keep=kept)
    opened, real = [], sweeping.live_entries
    monkeypatch.setattr(sweeping, "live_entries", lambda io, snapshot: opened.append(snapshot) or real(io, snapshot))
    swept(lake, head, clock)
    assert len(opened) == 2


def test_a_users_tag_and_branch_stay_even_when_the_workspace_moves(tmp_path, clock):
    lake = make_lake(tmp_path / "a")
    tagged = put(lake, "raw.t", "SELECT 1::BIGINT AS n")
    with lake.connect([], tagged.dataset) as connection:
        staged = connection.stage("SELECT 2::BIGINT AS n")
        iceberg_table(tmp_path / "a").manage_snapshots().create_tag(id_of(tagged), "close").commit()
        branched = staged.publish(Stamp("s"))
    iceberg_table(tmp_path / "a").manage_snapshots().create_branch(branched.snapshot_id, "trial").commit()
    iceberg_table(tmp_path / "a").append(pa.table({"n": [20]}), branch="trial")
    kept = put(lake, "raw.t", "SELECT 3::BIGINT AS n")
    head = swept(lake, put(lake, "raw.t", "SELECT 4::BIGINT AS n", keep=ids(kept)), clock)
    candidate = saved(lake, "c0", lambda connection: connection.merge("SELECT 5 AS n", None, None))
    (tmp_path / "a").rename(tmp_path / "b")
    lake = make_lake(tmp_path / "b")
    head = swept(lake, pinned(head, lake.recover(head.dataset)), clock)
    table = iceberg_table(tmp_path / "b")
    for name, rows in {"close": [1], "trial": [2, 20], "main": [4]}.items():
        assert sorted(table.scan().use_ref(name).to_arrow()["n"].to_pylist()) == rows
    assert read(lake, as_listed_in(head, kept)) == [(3,)]
    assert read(lake, candidate) == [(4,), (5,)]


def test_another_engine_may_expire_its_own_snapshots(lake, tmp_path, clock):
    put(lake, "raw.t", "SELECT 1::BIGINT AS n")
    table = iceberg_table(tmp_path)
    table.append(pa.table({"n": [2]}))
    theirs = table.current_snapshot()
    head = put(lake, "raw.t", "SELECT 3::BIGINT AS n", append=True)
    assert lake.snapshots(head.dataset) == {theirs.snapshot_id, id_of(head)}
    Path(theirs.manifest_list).unlink()
    assert sorted(read(make_lake(tmp_path), swept(lake, head, clock))) == [(1,), (2,), (3,)]


def test_a_table_with_a_damaged_head_can_be_replaced(lake, tmp_path, clock):
    put(lake, "raw.t", "SELECT 1 AS n")
    [manifest] = stored_files(tmp_path, "*-m0.avro")
    manifest.write_bytes(manifest.read_bytes()[:-40])
    again = make_lake(tmp_path)
    assert read(again, swept(again, put(again, "raw.t", "SELECT 2 AS n"), clock)) == [(2,)]
    assert len(stored_files(tmp_path)) == 4


def test_a_candidate_is_read_and_published_before_its_table_exists(lake, tmp_path):
    candidate = saved(lake, "ab", lambda connection: connection.stage("SELECT {'a': [1]} AS s"))
    later = make_lake(tmp_path)
    assert later.candidate("ab") == candidate.dataset.published
    assert later.recover(dataset("raw.t")) is None
    assert read(later, candidate) == [({"a": [1]},)]
    table = restore(later, candidate, candidate.dataset.published)
    [file] = stored_files(tmp_path, "*.parquet")
    assert file.stat().st_nlink == 2
    later.discard_candidates([], 0)
    assert read(later, table) == read_with_polars(table) == [({"a": [1]},)]


def test_a_candidate_keeps_the_files_that_it_shares_until_it_is_discarded(lake, tmp_path, clock):
    put(lake, "raw.t", "SELECT 1 AS n")
    candidate = saved(lake, "ab", lambda connection: connection.merge("SELECT 2 AS n, 'x' AS note", None, None))
    head = swept(lake, put(lake, "raw.t", "SELECT DATE '2024-01-01' AS day", partition_by="day"), clock)
    lake.discard_candidates(["ab"], 0)
    lake.discard_candidates([], 3600)
    head = restore(lake, head, lake.candidate("ab"))
    assert read(lake, candidate) == read(lake, head) == read_with_polars(head) == [(1, None), (2, "x")]
    lake.discard_candidates([], 0)
    assert lake.candidate("ab") is None
    with pytest.raises(DependencyError, match="no longer kept"):
        read(lake, candidate)
    head = swept(lake, merge(lake, head, None, "SELECT 1 AS n", None), clock)
    assert len(stored_files(tmp_path, "*.parquet")) == 1


def test_a_candidate_whose_shared_files_are_gone_is_not_offered(lake):
    table = put(lake, "raw.t", "SELECT 1 AS n")
    saved(lake, "ab", lambda connection: connection.merge("SELECT 2 AS n", None, None))
    lake.drop(table.dataset)
    assert lake.candidate("ab") is None


def test_saving_a_name_again_replaces_the_candidate(lake, tmp_path):
    saved(lake, "ab", lambda connection: connection.stage("SELECT 1 AS n"))
    assert read(lake, saved(lake, "ab", lambda connection: connection.stage("SELECT 2 AS n"))) == [(2,)]
    assert len(list(tmp_path.rglob("*.parquet"))) == 1
    with pytest.raises(ValueError, match="hex digest"):
        lake.candidate("../tables")
