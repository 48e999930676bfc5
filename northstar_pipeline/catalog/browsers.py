"""The web app's sign-ins, and the results of its background work."""

from datetime import timedelta
from typing import Any

from sqlalchemy import select

from northstar_pipeline.catalog import tables
from northstar_pipeline.catalog.database import Store, columns_of
from northstar_pipeline.model.browsers import JobRecord, SignIn
from northstar_pipeline.model.clock import now

SIGN_IN_LIFETIME = timedelta(days=7)
JOB_LIFETIME = timedelta(hours=12)
_JOBS_PER_AUTHOR = 50

_sign_ins, _jobs = tables.sign_ins, tables.web_jobs


class SignInRecords(Store):
    def find(self, digest: str) -> SignIn | None:
        this = (_sign_ins.c.digest == digest, _sign_ins.c.since > now() - SIGN_IN_LIFETIME)
        return next(iter(self._db.read_as(SignIn, _sign_ins.select().where(*this))), None)

    def add(self, sign_in: SignIn) -> None:
        self._db.write(_sign_ins.delete().where(_sign_ins.c.since <= now() - SIGN_IN_LIFETIME))
        self._db.write(_sign_ins.insert().values(columns_of(sign_in)))

    def remove(self, digest: str) -> None:
        self._db.write(_sign_ins.delete().where(_sign_ins.c.digest == digest))


class JobRecords(Store):
    def of(self, author: str) -> list[JobRecord]:
        """Return those that are kept, oldest first."""
        columns = (column for column in _jobs.c if column is not _jobs.c.result)
        own = (_jobs.c.author == author, _jobs.c.started > now() - JOB_LIFETIME)
        return self._db.read_as(JobRecord, select(*columns).where(*own).order_by(_jobs.c.started))

    def result(self, job_id: str) -> tuple[str, str] | None:
        """Return the kind of a job's result, and its JSON."""
        rows = self._db.read(select(_jobs.c.kind, _jobs.c.result).where(_jobs.c.id == job_id))
        return (rows[0]["kind"], rows[0]["result"]) if rows else None

    def add(self, job: JobRecord, result: str) -> None:
        with self._db.transaction():
            surplus = [old.id for old in self.of(job.author)[:-_JOBS_PER_AUTHOR]]
            self._db.write(_jobs.delete().where(_jobs.c.id.in_(surplus) | (_jobs.c.started <= now() - JOB_LIFETIME)))
            self._db.write(_jobs.insert().values(id=job.id, result=result, **columns_of(job)))

    def update(self, job_id: str, **changes: Any) -> None:
        self._db.write(_jobs.update().where(_jobs.c.id == job_id).values(changes))
