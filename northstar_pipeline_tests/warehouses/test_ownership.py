"""A workspace replaces only what is its own, in a warehouse, a bucket or a REST catalog."""

import json
import shutil
from copy import copy
from dataclasses import replace

import pytest

from northstar_pipeline.model.errors import TargetError
from northstar_pipeline.model.ownership import Owner
from northstar_pipeline.workspace import ownership
from northstar_pipeline_tests.support.workspace import Scratch, sales


def as_workspace(bench, owner):
    other = copy(bench)
    other.warehouse = replace(bench.warehouse, owner=owner)
    return other


def owner_of(ws):
    with ws.caller() as caller:
        return ownership.owner(caller.catalog)


def clone_of(ws, name, *left_out):
    return Scratch(shutil.copytree(ws.root, ws.root.with_name(name), ignore=shutil.ignore_patterns(*left_out)))


@pytest.mark.parametrize("view", [False, True], ids=["table", "view"])
def test_anothers_table_is_left_alone_until_it_is_taken_over(remote, view):
    first, second = (as_workspace(remote, Owner(name)) for name in "ab")
    dataset = remote.dataset("results.owned", view=view)
    built = first.build(dataset, "SELECT 1 AS n")
    with pytest.raises(TargetError, match="take-over"):
        second.build(dataset, "SELECT 2 AS n")
    second.warehouse.drop(dataset)
    assert [second.warehouse.take_over(dataset) for _ in range(2)] == [True, False]
    assert second.warehouse.recover(built.dataset).stamp == built.dataset.published.stamp
    with pytest.raises(TargetError, match="take-over"):
        first.build(dataset, "SELECT 3 AS n")
    assert remote.rows(built) == [(1,)]
    assert remote.rows(second.build(dataset, "SELECT 2 AS n")) == [(2,)]


def test_a_table_that_names_no_owner_is_its_builders(remote):
    dataset = remote.dataset("results.older")
    stamp = remote.build(dataset, "SELECT 1 AS n").dataset.published.stamp.id
    with pytest.raises(TargetError, match="take-over"):
        as_workspace(remote, Owner("clone", staged=lambda *_: False)).build(dataset, "SELECT 2 AS n")
    builder = as_workspace(remote, Owner("builder", staged=lambda _, found: found == stamp))
    assert remote.rows(builder.build(dataset, "SELECT 3 AS n")) == [(3,)]


@pytest.fixture
def original(tmp_path):
    ws = Scratch(tmp_path / "original")
    ws("init")
    return ws


def test_a_move_keeps_the_id_and_a_copy_does_not(original):
    first = owner_of(original).id
    early, late = clone_of(original, "early"), clone_of(original, "late")
    assert owner_of(early).id != first
    moved = Scratch(original.root.rename(original.root.with_name("moved")))
    Scratch(original.root)("init")
    assert owner_of(moved).id == first
    assert first not in (owner_of(late).id, *owner_of(late).former)


@pytest.mark.parametrize(("host", "goes_on"), [(None, True), ("another-machine", False)])
def test_a_workspace_from_another_disk_goes_on_and_one_from_another_machine_may_be_a_copy(original, host, goes_on):
    with original.caller() as caller:
        identity = json.loads(caller.catalog.facts.get("identity"))
        identity["place"] |= {"path": "/gone/.northstar", "device": -1, "inode": -1} | ({"host": host} if host else {})
        caller.catalog.facts.set("identity", json.dumps(identity))
    assert (identity["id"] in owner_of(original).former) is goes_on


@pytest.mark.servers
@pytest.mark.parametrize("kind", ["copy in a bucket", "clone in a REST catalog"])
def test_a_remote_lake_is_written_by_one_workspace(original, seaweed, kind):
    if "bucket" in kind:
        original.configure(f'[lake]\nlocation = "s3://{seaweed.bucket()}/lake"')
    else:
        original.configure(f'[lake.rest]\nurl = "{seaweed.rest_url}"\nprefix = "{seaweed.table_bucket()}"')
    s3 = seaweed.settings.model_dump(exclude_none=True)
    original.configure("\n".join(["[lake.s3]", *(f'{key} = "{value}"' for key, value in s3.items())]))
    original.write("sales.csv", sales())
    original.start()
    other = clone_of(original, "other", *([".northstar"] if "clone" in kind else []))
    other.write("sales.csv", sales(21))
    assert "northstar take-over" in str(other("run", exits=1))
    assert original.run()["raw.sales"] == "unchanged"
    assert other("take-over")["lake"]
    other.run()
    assert other.rows("SELECT count(*) FROM raw.sales") == [[21]]
    original.write("sales.csv", sales(22))
    assert "northstar take-over" in str(original("run", exits=1))
