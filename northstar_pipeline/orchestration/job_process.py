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
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from itertools import chain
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
    try:
        # Ctrl-C cannot cut a thread's message short, and the builds neither wait for the process nor end with it.
        with ThreadPoolExecutor(1, "sender") as sender:
            for message in chain([request], updates):
                sender.submit(pipe.send_bytes, pickle.dumps(message))
    finally:
        # It also reports a message that could not be sent.
        fault = _answer(pipe)
    if fault:
        raise PlatformError(fault)


def _answer(pipe: Connection) -> str | None:
    try:
        pipe.send(None)
        fault: str | None = pipe.recv()
    except (ConnectionError, EOFError):
        return _ENDED
    return fault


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
    """Reads on, so that the command never waits for Dagster. A run that dies with it is closed by the next one."""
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
