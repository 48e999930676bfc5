"""Random histories of one table, against a model made of lists."""

import random
from collections import Counter
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

import pytest
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.manifest import ManifestEntryStatus

from northstar_pipeline.lake.storage import Disk
from northstar_pipeline.model.datasets import Stamp
from northstar_pipeline.model.inputs import Input
from northstar_pipeline_tests.support.lake import dataset, iceberg_table, make_lake, pinned, read, stored_files

TYPES = {"id": "BIGINT", "n": "INTEGER", "note": "VARCHAR", "day": "DATE"}
VALUES = {
    "id": [None, *range(6)],
    "n": [None, 1, 2],
    "note": [None, "", "a"],
    "day": [None, date(2024, 1, 5), date(2024, 2, 5)],
}


class Killed(BaseException):
    """No handler of the lake catches it, so the table's folder stays as a dead process would leave it."""


@contextmanager
def killed_at(step):
    """Stop after the step-th change to the table's folder or to the catalog. Yields the names of the steps so far."""
    steps = []
    real_open, real_delete = Disk.open, Disk.delete

    def done(name):
        steps.append(name)
        if len(steps) > step:
            raise Killed

    def counted(function):
        def call(*arguments, **options):
            result = function(*arguments, **options)
            done(function.__name__)
            return result

        return call

    def open_file(disk, location, mode):
        if mode == "wb":
            # A kill here leaves an empty file.
            real_open(disk, location, mode).close()
            done("open")
        return real_open(disk, location, mode)

    def delete_files(disk, locations):
        for location in locations:
            counted(real_delete)(disk, [location])

    with pytest.MonkeyPatch.context() as patch, suppress(Killed):
        patch.setattr(Disk, "open", open_file)
        patch.setattr(Disk, "delete", delete_files)
        patch.setattr(Disk, "put", counted(Disk.put))
        patch.setattr(SqlCatalog, "_write_metadata", staticmethod(counted(SqlCatalog._write_metadata)))
        patch.setattr(SqlCatalog, "commit_table", counted(SqlCatalog.commit_table))
        yield steps


@dataclass(frozen=True)
class State:
    columns: tuple
    rows: tuple
    partition_by: str | None

    def counted(self):
        return Counter(tuple(row.get(name) for name in self.columns) for row in self.rows)


def values_sql(columns, rows):
    def select(row):
        texts = {name: "NULL" if row.get(name) is None else f"'{row[name]}'" for name in columns}
        return "SELECT " + ", ".join(f"{text}::{TYPES[name]} AS {name}" for name, text in texts.items())

    return " UNION ALL ".join(map(select, rows)) or f"{select({})} WHERE false"


class History:
    def __init__(self, root, seed):
        self.root, self.random = root, random.Random(seed)
        self.lake = make_lake(root)
        table = dataset("raw.t")
        self.table = Input(table.name.ref, table)
        self.states, self.tagged, self.saved = {}, set(), {}

    @property
    def head(self):
        return self.states[self.table.dataset.published.snapshot_id]

    def some_rows(self, columns, most=4):
        count = self.random.randint(0, most)
        return tuple({name: self.random.choice(VALUES[name]) for name in columns} for _ in range(count))

    def some_columns(self):
        return ("id", *self.random.sample(["n", "note", "day"], self.random.randint(0, 3)))

    def replace(self, connection):
        columns = self.some_columns()
        state = State(
            columns, self.some_rows(columns, 8), self.random.choice(["day" if "day" in columns else None, None])
        )
        return connection.stage(values_sql(columns, state.rows), partition_by=state.partition_by), state

    def merge(self, connection):
        head, given = self.head, self.some_columns()
        columns = tuple(dict.fromkeys(head.columns + given))
        key = self.random.choice([None, ("id",), head.columns[:2]])
        removed = self.random.choices(head.rows or [{}], k=self.random.randint(0, 2)) + list(self.some_rows(columns, 1))
        rows = list(head.rows)
        for gone in removed:
            equal = [row for row in rows if all(row.get(name) == gone.get(name) for name in key or columns)]
            for row in equal if key else equal[:1]:
                rows.remove(row)
        added = self.some_rows(given)
        partition_by = self.random.choice([head.partition_by] * 5 + ["day" if "day" in columns else None])
        staged = connection.merge(values_sql(given, added), values_sql(columns, removed), key, partition_by)
        return staged, State(columns, (*rows, *added), partition_by)

    def append(self, connection):
        added = self.some_rows(self.head.columns)
        staged = connection.merge(values_sql(self.head.columns, added), None, None, partition_by=self.head.partition_by)
        return staged, replace(self.head, rows=self.head.rows + added)

    def restore(self, connection):
        earlier = [replace(self.table.dataset.published, snapshot_id=id) for id in self.states]
        choices = [*zip(earlier, self.states.values(), strict=True), *self.saved.values()]
        published, state = self.random.choice(choices)
        return connection.restage(published), state

    def step(self):
        keep = {id for id in self.states if self.random.random() < 0.7}
        action = self.random.choice(["publish"] * 7 + ["kill", "kill", "save", "expire", "tag"]) if self.states else ""
        if action == "expire":
            return self.settle(self.lake.expire(self.table.dataset, keep), self.head, keep)
        if action == "tag":
            self.tagged.add(id := self.random.choice(list(self.states)))
            return iceberg_table(self.root).manage_snapshots().create_tag(id, f"tag{id}").commit()
        changes = [self.replace, self.merge, self.merge, self.append, self.restore] if self.states else [self.replace]
        with self.lake.connect([], self.table.dataset) as connection:
            staged, state = self.random.choice(changes)(connection)
            assert Counter(connection.fetch(f"FROM {staged.relation}").rows) == state.counted()
            if action == "save":
                name = self.random.choice("ab")
                self.saved[name] = (staged.save(name), state)
                return None
            with killed_at(self.random.randrange(12) if action == "kill" else 10**6):
                staged.publish(Stamp("s"), keep)
        found = self.lake.recover(self.table.dataset)
        if found.snapshot_id in self.states:
            assert action == "kill"
            return self.settle(found, self.head, set(self.states))
        return self.settle(found, state, keep)

    def settle(self, published, state, keep):
        self.table = pinned(self.table, published)
        self.states[published.snapshot_id] = state
        listed = self.lake.snapshots(self.table.dataset)
        needed = keep | self.tagged | {published.snapshot_id}
        assert needed <= listed
        assert len(listed - needed) <= len(self.saved)
        self.states = {id: state for id, state in self.states.items() if id in listed}

    def check(self, snapshot_id):
        state = self.states[snapshot_id]
        table = pinned(self.table, replace(self.table.dataset.published, snapshot_id=snapshot_id))
        assert Counter(read(make_lake(self.root), table)) == state.counted()
        source = self.lake.contents(table.dataset).layout.partition_source
        assert (source and source.name) == state.partition_by

    def check_with_pyiceberg(self):
        table = iceberg_table(self.root)
        assert Counter(tuple(row.values()) for row in table.scan().to_arrow().to_pylist()) == self.head.counted()
        snapshot = table.current_snapshot()
        entries = [e for m in snapshot.manifests(table.io) for e in m.fetch_manifest_entry(table.io, False)]
        paths = {
            status: {e.data_file.file_path for e in entries if e.status == status} for status in ManifestEntryStatus
        }
        assert int(snapshot.summary["deleted-data-files"]) == len(paths[ManifestEntryStatus.DELETED])
        if snapshot.parent_snapshot_id in self.states:
            before = set(self.lake.snapshot_files(self.table.dataset, snapshot.parent_snapshot_id))
            assert before == paths[ManifestEntryStatus.EXISTING] | paths[ManifestEntryStatus.DELETED]

    def check_nothing_is_left_over(self):
        self.lake.recover(self.table.dataset)
        held = {path for id in self.states for path in self.lake.snapshot_files(self.table.dataset, id)}
        assert set(stored_files(self.root, "*.parquet")) == set(map(Path, held))
        assert len(stored_files(self.root, "snap-*")) == len(self.states)


@pytest.mark.parametrize("seed", range(4))
def test_every_kept_state_reads_as_the_model_says(tmp_path, clock, seed):
    history = History(tmp_path, seed)
    for _ in range(30):
        clock.hours_ahead += history.random.choice([0, 0.6, 2])
        history.step()
        history.check(history.random.choice(list(history.states)))
        history.check_with_pyiceberg()
    for published, state in history.saved.values():
        assert Counter(read(history.lake, pinned(history.table, published))) == state.counted()
    clock.hours_ahead += 2
    history.table = pinned(history.table, history.lake.recover(history.table.dataset))
    history.check_nothing_is_left_over()
    for snapshot_id in history.states:
        history.check(snapshot_id)


@pytest.mark.parametrize("change", ["merge", "restore"])
def test_a_kill_at_any_step_leaves_the_old_table_or_the_new_one(tmp_path, clock, change):
    outcomes = []
    for step in range(100):
        history = History(tmp_path / str(step), 0)
        for number in range(3):
            state = State(("id", "n"), ({"id": number, "n": 1}, {"id": 9, "n": number}), None)
            keep = set(list(history.states)[-1:])
            with history.lake.connect([], history.table.dataset, trusted=True) as connection:
                published = connection.stage(values_sql(state.columns, state.rows)).publish(Stamp("old"), keep)
            history.settle(published, state, keep)
        clock.hours_ahead += 2
        with history.lake.connect([], history.table.dataset) as connection:
            if change == "merge":
                staged = connection.merge("SELECT 5 AS id", "SELECT 9 AS id", ["id"])
                state = replace(history.head, rows=(history.head.rows[0], {"id": 5}))
            else:
                snapshot_id, state = next(iter(history.states.items()))
                staged = connection.restage(replace(published, snapshot_id=snapshot_id))
            with killed_at(step) as steps:
                staged.publish(Stamp("new"))
        found = history.lake.recover(history.table.dataset)
        outcomes.append(found.stamp.id)
        if found.stamp.id == "new":
            history.settle(found, state, set())
        clock.hours_ahead += 2
        history.check_nothing_is_left_over()
        history.check(found.snapshot_id)
        clock.hours_ahead = 0
        if steps[-1] == "commit_table":
            break
    assert len(outcomes) > 8
    assert outcomes == ["old"] * (len(outcomes) - 1) + ["new"]
