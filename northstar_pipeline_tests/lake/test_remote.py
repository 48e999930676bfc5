import sys
from dataclasses import replace

import pytest
from pydantic import ValidationError

from northstar_pipeline.lake.storage import LakeIO
from northstar_pipeline.model.datasets import Stamp
from northstar_pipeline.model.errors import (
    MissingExtraError,
    NorthstarError,
    PassingError,
    PermissionDeniedError,
    SettingsError,
    SqlError,
)
from northstar_pipeline.model.lake_settings import LakeSettings, RestSettings, S3Settings
from northstar_pipeline_tests.support.lake import as_listed_in, dataset, make_lake, merge, pinned, put, read, restore
from northstar_pipeline_tests.support.servers import free_port, postgres_server

servers = pytest.mark.servers


@pytest.fixture(scope="module", params=["s3", "rest"])
def settings(request, seaweed):
    if request.param == "s3":
        return LakeSettings(location=f"s3://{seaweed.bucket()}/lake/", s3=seaweed.settings)
    rest = RestSettings(url=seaweed.rest_url, prefix=seaweed.table_bucket())
    return LakeSettings(rest=rest, s3=seaweed.settings)


def objects(seaweed, table):
    bucket, _, folder = table.dataset.published.metadata_location.rsplit("/", 2)[0].removeprefix("s3://").partition("/")
    listing = seaweed.files.call_s3("list_objects_v2", Bucket=bucket, Prefix=f"{folder}/")
    return [item["Key"] for item in listing.get("Contents", ()) if not item["Key"].endswith("/")]


@servers
def test_tables_are_built_from_each_other_and_stay_off_the_disk(settings, tmp_path):
    lake = make_lake(tmp_path, settings)
    put(lake, "raw.заказы", "SELECT [range] AS tags, range AS n FROM range(300000)")
    raw = put(lake, "raw.заказы", "SELECT -1 AS n, DATE '2024-01-01' AS day", append=True)
    with lake.connect([raw], dataset("processed.t")) as connection:
        staged = connection.stage('SELECT n, tags, day FROM raw."заказы"', partition_by="day")
        published = staged.publish(Stamp("s", 1))
    assert make_lake(tmp_path, settings).recover(dataset("processed.t")) == published
    totals = read(make_lake(tmp_path, settings), raw, 'SELECT count(*), sum(n), sum(tags[1]) FROM raw."заказы"')
    assert totals == [(300001, 44999849999, 44999850000)]
    assert published.metadata_location.startswith("s3://")
    assert list(tmp_path.rglob("*.parquet")) == []
    assert lake.relocate([raw.dataset]) == {}


@servers
def test_old_files_expire_and_a_drop_deletes_the_rest(seaweed, settings, tmp_path, clock):
    lake = make_lake(tmp_path, settings)
    tables = [put(lake, "raw.t", f"SELECT {n} AS c{n}") for n in range(4)]
    assert [read(lake, table) for table in tables] == [[(n,)] for n in range(4)]
    clock.hours_ahead = 25
    assert lake.recover(tables[-1].dataset) == tables[-1].dataset.published
    assert len(objects(seaweed, tables[-1])) == 4
    assert read(make_lake(tmp_path, settings), tables[-1]) == [(3,)]
    lake.drop(tables[-1].dataset)
    assert lake.recover(tables[-1].dataset) is None
    assert objects(seaweed, tables[-1]) == []


@servers
def test_merges_history_and_candidates_work_as_on_a_disk(seaweed, settings, tmp_path, clock):
    lake = make_lake(tmp_path, settings)
    first = put(lake, "raw.h", "SELECT range AS n, DATE '2024-01-01' AS day FROM range(3)", partition_by="day")
    assert lake.contents(first.dataset).layout.partition_source.name == "day"
    keep = {first.dataset.published.snapshot_id}
    head = merge(lake, first, None, "SELECT 1 AS n", ["n"], keep=keep, partition_by="day")
    with lake.connect([], head.dataset) as connection:
        candidate = connection.merge("SELECT 7 AS n", None, None, partition_by="day").save("ab")
    head = put(lake, "raw.h", "SELECT 'x' AS other", keep=keep)
    # A REST catalog refuses commits from the future, so only the sweep runs later.
    clock.hours_ahead = 2
    lake.recover(head.dataset)
    clock.hours_ahead = 0
    numbers = "SELECT list(n ORDER BY n) FROM raw.h"
    head = restore(lake, head, candidate, keep=keep)
    assert read(lake, head, numbers) == [([0, 2, 7],)]
    assert read(lake, as_listed_in(head, first), numbers) == [([0, 1, 2],)]
    lake.discard_candidates([], 0)
    head = restore(lake, head, first.dataset.published, keep=keep)
    head = pinned(head, lake.expire(head.dataset, ()))
    clock.hours_ahead += 2
    lake.recover(head.dataset)
    assert read(make_lake(tmp_path, settings), head, numbers) == [([0, 1, 2],)]
    assert len(objects(seaweed, head)) == 4


@servers
def test_a_column_is_erased_from_snapshots_that_share_files(seaweed, settings, tmp_path, clock):
    lake, states = make_lake(tmp_path, settings), []
    for n in (1, 2, 3):
        keep = [state.dataset.published.snapshot_id for state in states]
        rows = f"SELECT {n} AS id, DATE '2000-0{n}-01' AS born" if n < 3 else "SELECT 3 AS id"
        states.append(put(lake, "raw.t", rows, keep=keep, append=n == 2, partition_by="born" if n < 3 else None))
    head = states.pop()
    with lake.connect([], head.dataset, trusted=True) as connection:
        copies, _ = connection.erase(dict.fromkeys(keep, frozenset({"born"})))
    head = pinned(head, lake.expire(head.dataset, copies.values()))
    clock.hours_ahead = 2
    lake.recover(head.dataset)
    assert sum(key.endswith(".parquet") for key in objects(seaweed, head)) == 3
    past = [
        pinned(s, replace(s.dataset.published, snapshot_id=copies[id_])) for s, id_ in zip(states, keep, strict=True)
    ]
    assert [read(lake, as_listed_in(head, state)) for state in past] == [[(1, None)], [(1, None), (2, None)]]
    assert read(lake, head) == [(3,)]


@servers
def test_the_owner_is_kept_with_the_tables_and_can_refuse_writes(settings, tmp_path):
    def refuse():
        raise PermissionDeniedError("It is another workspace's.")

    lake, copy = make_lake(tmp_path, settings), make_lake(tmp_path, settings, may_write=refuse)
    table = put(lake, "raw.owned", "SELECT 1 AS a")
    assert lake.owner() is None
    for owner in ("first", "second é"):
        lake.set_owner(owner)
        assert copy.owner() == owner
    for write in (
        copy.recover,
        copy.drop,
        lambda held: copy.expire(held, ()),
        lambda _: put(copy, "raw.owned", "SELECT 2"),
    ):
        with pytest.raises(PermissionDeniedError):
            write(table.dataset)
    assert read(copy, table) == [(1,)]
    assert copy.snapshots(table.dataset) == {table.dataset.published.snapshot_id}


@servers
def test_another_workspaces_tables_are_found_in_a_rest_catalog(seaweed, tmp_path):
    rest = RestSettings(url=seaweed.rest_url, prefix=seaweed.table_bucket())
    lake = make_lake(tmp_path, LakeSettings(rest=rest, s3=seaweed.settings))
    assert not lake.has_foreign_tables([])
    table = put(lake, "raw.t", "SELECT 1 AS a")
    assert lake.has_foreign_tables([])
    assert not lake.has_foreign_tables([table.dataset.name])


@servers
def test_the_slower_of_two_writers_loses(settings, tmp_path):
    lake = make_lake(tmp_path, settings)
    put(lake, "raw.race", "SELECT 0 AS a")
    with lake.connect([], dataset("raw.race")) as connection:
        slow = connection.merge("SELECT 1 AS a", None, None)
        winner = put(lake, "raw.race", "SELECT 2 AS a")
        with pytest.raises(PassingError, match="Another writer"):
            slow.publish(Stamp("slow"))
    assert lake.recover(winner.dataset) == winner.dataset.published


@servers
def test_a_query_reads_only_its_inputs(settings, tmp_path):
    lake = make_lake(tmp_path, settings)
    [private] = lake.contents(put(lake, "raw.private", "SELECT 1 AS a").dataset).files
    with pytest.raises(SqlError, match="only datasets"):
        read(lake, put(lake, "raw.open", "SELECT 2 AS a"), f"FROM read_parquet('{private.path}')")


@servers
def test_a_fresh_clone_leaves_the_first_workspaces_files_alone(seaweed, tmp_path, clock):
    settings = LakeSettings(location=f"s3://{seaweed.bucket()}", s3=seaweed.settings)
    table = put(make_lake(tmp_path / "a", settings), "raw.t", "SELECT 1 AS a")
    clock.hours_ahead = 100
    clone = make_lake(tmp_path / "b", settings)
    assert clone.recover(dataset("raw.t")) is None
    clone.drop(dataset("raw.t"))
    assert read(make_lake(tmp_path / "a", settings), table) == [(1,)]


@servers
def test_a_wrong_secret_is_refused_and_never_shown(settings, tmp_path, monkeypatch):
    monkeypatch.setenv("TEST_S3_SECRET", "the-wrong-secret")
    with pytest.raises(PermissionDeniedError) as refusal:
        put(make_lake(tmp_path, settings), "raw.denied", "SELECT 1 AS a")
    assert "the-wrong-secret" not in str(refusal.value)


@servers
def test_a_catalog_that_is_down_is_a_passing_fault(seaweed, tmp_path):
    settings = LakeSettings(rest=RestSettings(url=f"http://127.0.0.1:{free_port()}"), s3=seaweed.settings)
    with pytest.raises(PassingError, match="cannot be reached"):
        make_lake(tmp_path, settings).recover(dataset("raw.t"))


@servers
def test_the_catalog_moves_to_postgresql_with_its_tables(tmp_path):
    table = put(make_lake(tmp_path), "raw.t", "SELECT 1 AS a")
    with postgres_server() as url:
        lake = make_lake(tmp_path, catalog_url=url)
        assert lake.recover(table.dataset) == table.dataset.published
        appended = put(lake, "raw.t", "SELECT 2 AS a", append=True)
        assert make_lake(tmp_path, catalog_url=url).recover(dataset("raw.t")) == appended.dataset.published
        assert read(lake, appended) == [(1,), (2,)]
        lake.drop(appended.dataset)
        assert lake.recover(appended.dataset) is None


def test_a_missing_extra_gives_the_install_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "s3fs", None)
    monkeypatch.delitem(sys.modules, "northstar_pipeline.lake.s3", raising=False)
    settings = LakeSettings(location="s3://bucket", s3=S3Settings(endpoint="http://127.0.0.1"))
    with pytest.raises(MissingExtraError, match=r"\[s3\]"):
        put(make_lake(tmp_path, settings), "raw.t", "SELECT 1 AS a")


@pytest.mark.parametrize("location", ["gs://bucket/t", "abfss://lake@account.dfs.core.windows.net/t"])
def test_a_location_on_another_cloud_is_refused(location, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SettingsError, match=r"works only with s3://"):
        LakeIO().new_output(f"{location}/metadata/a.avro").create()
    assert list(tmp_path.iterdir()) == []


def test_a_catalog_that_cannot_be_opened_is_explained(tmp_path):
    (tmp_path / ".northstar/lake").mkdir(parents=True)
    (tmp_path / ".northstar/lake/iceberg.db").write_text("not a database" * 100)
    with pytest.raises(NorthstarError, match="catalog cannot be used"):
        make_lake(tmp_path).recover(dataset("raw.t"))


@pytest.mark.parametrize(
    "written",
    [
        {"location": "/somewhere"},
        {"location": "s3://bucket", "rest": {"url": "http://127.0.0.1"}},
        {"s3": {"secret_access_key": "hunter22"}},
        {"rest": {"url": "http://127.0.0.1", "token": "hunter22"}},
        {"rest": {"url": "http://me:hunter22@127.0.0.1"}},
        {"retention_hours": -1},
        {"history_size": "20"},
    ],
)
def test_unusable_settings_are_refused_without_showing_a_secret(written):
    with pytest.raises(ValidationError) as refusal:
        LakeSettings.model_validate(written)
    assert "hunter22" not in str(refusal.value)
