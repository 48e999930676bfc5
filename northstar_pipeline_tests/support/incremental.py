"""A workspace whose tables are changed and refreshed through the real pipeline, with no source and no Dagster."""

import time
from collections import Counter

from northstar_pipeline.model.datasets import Dataset, Definition, Kind, Origin
from northstar_pipeline.model.names import DatasetName
from northstar_pipeline.queries.guard import analyse
from northstar_pipeline.refresh.compare import compare
from northstar_pipeline.refresh.decide import pin_inputs
from northstar_pipeline.refresh.job import Candidate, Run, RunOptions
from northstar_pipeline.refresh.pipeline import refresh, roll_back
from northstar_pipeline.refresh.publish import publish


class Site:
    def __init__(self, workspace):
        self.workspace = workspace
        self.catalog = workspace.catalog

    def __getitem__(self, name):
        return self.catalog.datasets.find(DatasetName.parse(name))

    def replace(self, name, sql):
        if self[name] is None:
            self.catalog.datasets.add(Dataset(0, DatasetName.parse(name), Kind.LOAD))
        self._load(name, lambda connection: connection.stage(sql))

    def merge(self, name, added=None, removed=None):
        """`removed` is a condition on its rows."""
        gone = removed and f"SELECT * FROM {name} WHERE {removed}"
        self._load(name, lambda connection: connection.merge(added, gone, None))

    def define(self, name, sql, **facts):
        query = analyse(sql)
        dataset = self[name] or self.catalog.datasets.add(Dataset(0, DatasetName.parse(name), Kind.QUERY, **facts))
        definition = Definition(sql, Origin.USER, {str(ref): {} for ref in query.refs}, reads_clock=query.reads_clock)
        self.catalog.versions.propose(dataset, definition, "tester")
        return self.refresh(name)

    def refresh(self, name, *, guarded=False, force=False):
        """How it went: `whole`, `changes`, or an outcome other than `built`."""
        own = frozenset({self[name].id})
        options = RunOptions(force=own if force else frozenset(), accept=frozenset() if guarded else own)
        done = refresh(Run(self.workspace, options=options), self[name].id)
        log = self.workspace.home / "errors.log"
        assert not log.exists(), log.read_text()
        return str(self.report(name).method or "built") if done.outcome == "built" else str(done.outcome)

    def roll_back(self, name, number):
        roll_back(Run(self.workspace), self[name], self.catalog.publications.get(self[name], number))

    def report(self, name):
        return self.catalog.reports.report(self[name])

    def rows(self, sql):
        inputs = [self.workspace.input(self[str(ref)]) for ref in analyse(sql).refs]
        with self.workspace.lake.connect(inputs, trusted=True) as connection:
            return connection.fetch(sql).rows

    def check(self, name, *, in_order=False):
        """Asserts that the table holds what its query gives."""
        sql = self.catalog.versions.head(self[name]).sql
        arranged = list if in_order else Counter
        assert self[name].failure is None, (sql, self[name].failure)
        assert arranged(self.rows(f"FROM {name}")) == arranged(self.rows(sql)), sql

    def _load(self, name, stage):
        job = pin_inputs(Run(self.workspace), self[name])
        own = [self.workspace.input(job.dataset)] if job.dataset.published else []
        with self.workspace.lake.connect(own, job.dataset, trusted=True) as connection:
            candidate = compare(job, Candidate.of(connection, stage(connection)))
            self.workspace.lake.derived.save(job.dataset.name, candidate.stamp_id, candidate.derived)
            publish(job, candidate, time.monotonic())
