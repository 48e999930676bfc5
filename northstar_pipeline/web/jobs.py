"""Long work, each piece in a background thread that reports its progress and stores its result."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from threading import BoundedSemaphore, Event, Lock, Thread

from pydantic import TypeAdapter, ValidationError

from northstar_pipeline.access.visibility import Rights
from northstar_pipeline.catalog.catalog import Catalog
from northstar_pipeline.model.browsers import Identity, JobRecord
from northstar_pipeline.model.clock import now
from northstar_pipeline.model.errors import NotFoundError, PlatformError
from northstar_pipeline.model.hashing import hash_of
from northstar_pipeline.model.people import User
from northstar_pipeline.model.secrets import redact
from northstar_pipeline.service.caller import Caller
from northstar_pipeline.web.job_results import Failed, JobResult
from northstar_pipeline.workspace.faults import as_northstar_error

_AT_ONCE = 4
_UNFINISHED_PER_AUTHOR = 8
_INTERRUPTED = "The server stopped before this work was done. Start it again."
_GONE = "This result is no longer kept, or is someone else's. Start again from the dataset."
_RIGHTS_CHANGED = "What you may see has changed since this work was done, so its result is not shown. Start it again."
# A result's JSON is stored with the rights under which it was made.
_STORED = TypeAdapter(tuple[Rights, str])

Work = Callable[[Caller], JobResult]


def author_of(identity: Identity, user: User) -> str:
    """Sum up a user with their role and teams, so that a result is gone for someone who has lost those rights."""
    return hash_of((identity, user.name, user.role, sorted(user.teams)))


@dataclass
class Running:
    author: str
    finished: Event = field(default_factory=Event)
    doing: str = "Waiting for other work to finish"
    done: int = 0
    total: int = 0

    def report(self, doing: str, done: int, total: int) -> None:
        self.doing, self.done, self.total = doing, done, total


@dataclass(frozen=True)
class BackgroundJob:
    record: JobRecord
    running: Running | None

    @property
    def failed(self) -> bool:
        return self.running is None and self.record.kind == Failed.__name__

    def finishes_within(self, seconds: float) -> bool:
        return self.running is None or self.running.finished.wait(seconds)


class Jobs:
    def __init__(self, catalog: Catalog) -> None:
        self._records = catalog.jobs
        self._running: dict[str, Running] = {}
        self._lock = Lock()
        self._turns = BoundedSemaphore(_AT_ONCE)

    def start(self, title: str, author: str, caller: Caller, work: Work, failure: Callable[[str], Failed]) -> str:
        """Return the job's id. It is stored as interrupted, which is what stays if the server stops."""
        job_id, running, unfinished = secrets.token_urlsafe(12), Running(author), failure(_INTERRUPTED)
        with self._lock:
            if sum(other.author == author for other in self._running.values()) >= _UNFINISHED_PER_AUTHOR:
                raise PlatformError("You have much work running already. Wait for some of it to finish.")
            record = JobRecord(job_id, author, caller.project, title, now(), unfinished.kind)
            self._records.add(record, _stored({}, unfinished))
            self._running[job_id] = running
        # A build that is cut off at shutdown is caught up by the next one, so nothing waits for these threads.
        Thread(target=self._run, args=(job_id, running, caller, work, failure), daemon=True).start()
        return job_id

    def find(self, job_id: str, author: str, project: str) -> BackgroundJob:
        for job in self._of(author):
            if (job.record.id, job.record.project) == (job_id, project):
                return job
        raise NotFoundError(_GONE)

    def awaited(self, author: str) -> list[BackgroundJob]:
        """Return those that are running, and those whose end the author has not seen."""
        return [job for job in self._of(author) if not job.record.shown]

    def collect(self, job: BackgroundJob, caller: Caller) -> JobResult:
        """Return a finished job's result, and note that its author has seen it."""
        if (stored := self._records.result(job.record.id)) is None:
            raise NotFoundError(_GONE)
        if not job.record.shown:
            self._records.update(job.record.id, shown=True)
        try:
            rights, text = _STORED.validate_json(stored[1])
            result = JobResult.from_json(stored[0], text)
        except (KeyError, ValidationError) as error:
            raise NotFoundError("This result is from another version of Northstar. Start the work again.") from error
        if not caller.visibility().still_has(rights):
            raise NotFoundError(_RIGHTS_CHANGED)
        return result

    def _of(self, author: str) -> list[BackgroundJob]:
        # Read first, since a job stops running only after its result is stored.
        running = self._running.copy()
        return [BackgroundJob(record, running.get(record.id)) for record in self._records.of(author)]

    def _run(self, job_id: str, running: Running, caller: Caller, work: Work, failure: Callable[[str], Failed]) -> None:
        rights: Rights = {}
        try:
            with self._turns:
                running.report("Working", 0, 0)
                rights = caller.visibility().rights()
                result = work(replace(caller, progress=running.report))
                # The work itself may have made datasets and versions.
                self._store(job_id, rights | caller.visibility().rights(), result)
        except Exception as error:  # noqa: BLE001 - the author gets a message, and the log the traceback
            self._store(job_id, rights, failure(redact(str(as_northstar_error(error, caller.workspace.home)))))
        finally:
            with self._lock:
                del self._running[job_id]
            running.finished.set()

    def _store(self, job_id: str, rights: Rights, result: JobResult) -> None:
        self._records.update(job_id, kind=result.kind, result=_stored(rights, result))


def _stored(rights: Rights, result: JobResult) -> str:
    return _STORED.dump_json((rights, result.to_json())).decode()
