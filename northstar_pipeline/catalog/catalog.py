"""The catalog: one store for each subject, over one database."""

import socket
from contextlib import AbstractContextManager
from pathlib import Path

from northstar_pipeline.catalog import locks
from northstar_pipeline.catalog.browsers import JobRecords, SignInRecords
from northstar_pipeline.catalog.candidates import CandidateRecords
from northstar_pipeline.catalog.conversations import Alerts, Messages, Plans, Sessions
from northstar_pipeline.catalog.database import Database
from northstar_pipeline.catalog.datasets import Datasets, DroppedLoads, Facts, Projects
from northstar_pipeline.catalog.format import bring_up_to_date
from northstar_pipeline.catalog.graph import Graph, input_name
from northstar_pipeline.catalog.history import Builds, Versions
from northstar_pipeline.catalog.mirrors import Mirrors
from northstar_pipeline.catalog.publications import Publications, Tags
from northstar_pipeline.catalog.reports import Reports
from northstar_pipeline.catalog.rights import AuditLog, Grants, Shares, Tokens, Users
from northstar_pipeline.model.datasets import Dataset
from northstar_pipeline.model.names import SHARED, Ref


class Catalog:
    def __init__(self, home: Path, url: str | None = None) -> None:
        self._home = home
        self.database = database = Database.at(url) if url else Database.in_file(home / "catalog.db")
        bring_up_to_date(database)
        self.facts = Facts(database)
        self.projects = Projects(database)
        self.datasets = Datasets(database)
        self.dropped_loads = DroppedLoads(database)
        self.versions = Versions(database)
        self.builds = Builds(database)
        self.publications = Publications(database)
        self.tags = Tags(database)
        self.candidates = CandidateRecords(database)
        self.reports = Reports(database)
        self.mirrors = Mirrors(database, f"{socket.gethostname()}:{home}" if url else "")
        self.alerts = Alerts(database)
        self.messages = Messages(database)
        self.sessions = Sessions(database)
        self.plans = Plans(database)
        self.users = Users(database)
        self.tokens = Tokens(database)
        self.sign_ins = SignInRecords(database)
        self.jobs = JobRecords(database)
        self.grants = Grants(database)
        self.shares = Shares(database)
        self.audit = AuditLog(database)

    def transaction(self) -> AbstractContextManager[object]:
        return self.database.transaction()

    def lock(self, name: str) -> AbstractContextManager[object]:
        return locks.hold(self.database, self._home / "locks", name)

    def lock_dataset(self, dataset_id: int) -> AbstractContextManager[object]:
        return self.lock(f"dataset-{dataset_id}")

    def graph(self) -> Graph:
        return Graph(self.datasets.all(), self.shares.all())

    def resolve(self, reader: Dataset, ref: Ref) -> Dataset | None:
        """Like `Graph.resolve`, for callers that need one dataset as it is now."""
        if ref.schema != SHARED:
            return self.datasets.find(input_name(reader, ref))
        share = self.shares.find(reader.name.project, ref.name)
        return self.datasets.get(share.dataset_id) if share else None

    def close(self) -> None:
        self.database.engine.dispose()
