"""A second process that executes the Dagster jobs of a command's runs, and ends when the command does.

For each run it is sent a request, the updates, and None. It answers with what broke the run, or with None.
"""

import atexit
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from multiprocessing.connection import Connection, Pipe
from queue import SimpleQueue

from northstar_pipeline.model.errors import PlatformError
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.orchestration.run_messages import Finished, RunRequest, Update
from northstar_pipeline.workspace.faults import as_northstar_error

# The command passes Ctrl-C on. The garbage collector would search the imports' objects again and again.
_PROGRAM = (
    "import gc, signal, sys; signal.signal(signal.SIGINT, signal.SIG_IGN); gc.set_threshold(800_000); "
    f"from {__name__} import serve; serve(int(sys.argv[1]))"
)
_ENDED = (
    "The process that records runs in Dagster ended early. The tables are whole. See " + Remedy.LIST_DATASETS() + "."
)


def execute(request: RunRequest, updates: Iterator[Update]) -> None:
    """Runs the job in the second process. Raises only when the run itself broke down."""
    pipe = _started()
    outbox = _outbox(pipe)
    outbox.put(pickle.dumps(request))
    try:
        for update in updates:
            outbox.put(pickle.dumps(update))
    finally:
        outbox.put(pickle.dumps(None))
        fault = _answer(pipe)
    if fault:
        raise PlatformError(fault)


def _answer(pipe: Connection) -> str | None:
    try:
        fault: str | None = pipe.recv()
    except (ConnectionError, EOFError):
        return _ENDED
    return fault


@cache
def _outbox(pipe: Connection) -> SimpleQueue[bytes]:
    """A thread sends the messages, so that Ctrl-C cannot cut one short and the builds never wait for the process."""
    outbox = SimpleQueue[bytes]()

    def send() -> None:
        # `_answer` reports a process that has ended.
        with suppress(OSError):
            while True:
                pipe.send_bytes(outbox.get())

    threading.Thread(target=send, name="sender", daemon=True).start()
    return outbox


@cache
def _started() -> Connection:
    ours, theirs = Pipe()
    with theirs:
        command = [sys.executable, "-P", "-c", _PROGRAM, str(theirs.fileno())]
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=2, pass_fds=[theirs.fileno()])
    atexit.register(process.wait)
    atexit.register(ours.close)
    return ours


def serve(descriptor: int) -> None:
    """The second process's program."""
    pipe, inbox = Connection(descriptor), SimpleQueue[bytes]()
    threading.Thread(target=_listen, args=(pipe, inbox), daemon=True).start()
    from northstar_pipeline.orchestration import command_job

    while True:
        request, fault = pickle.loads(inbox.get()), None
        messages = iter(lambda: pickle.loads(inbox.get()), None)
        try:
            command_job.execute(request, _until_finished(messages))
        except KeyboardInterrupt:
            fault = "The run was stopped. Nothing is half built; " + Remedy.RUN() + " catches up."
        except Exception as error:  # noqa: BLE001 - the command reports it
            fault = str(as_northstar_error(error, request.root / ".northstar"))
        for _ in messages:
            pass
        pipe.send(fault)


def _listen(pipe: Connection, inbox: SimpleQueue[bytes]) -> None:
    """Ends the process as soon as the command has ended. A run that dies with it is closed by the next one."""
    with suppress(EOFError, OSError):
        while True:
            inbox.put(pipe.recv_bytes())
    os._exit(0)


def _until_finished(updates: Iterator[Update]) -> Iterator[Update]:
    for update in updates:
        yield update
        if isinstance(update, Finished):
            return
    raise KeyboardInterrupt
