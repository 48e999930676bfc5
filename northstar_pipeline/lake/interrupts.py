"""Passing Ctrl-C on to DuckDB. Python runs its own handler only after the query, which may be hours later."""

import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from duckdb import DuckDBPyConnection

_engines: list[DuckDBPyConnection] = []
_turn = threading.Lock()
_listener: threading.Thread | None = None


@contextmanager
def interruptible(engine: DuckDBPyConnection) -> Iterator[None]:
    """Let Ctrl-C stop a query of the main thread. Another thread would take the interrupt for its time limit."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    _listen()
    with _turn:
        _engines.append(engine)
    try:
        yield
    finally:
        with _turn:
            _engines.remove(engine)


def _listen() -> None:
    """An event loop that already listens for signals is left to it."""
    global _listener
    if _listener:
        return
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    if (taken := signal.set_wakeup_fd(writer.fileno())) != -1:
        signal.set_wakeup_fd(taken)
        reader.close()
        writer.close()
        return
    _listener = threading.Thread(target=_pass_on, args=(reader, writer), name="interrupts", daemon=True)
    _listener.start()


def _pass_on(reader: socket.socket, writer: socket.socket) -> None:
    with reader, writer:
        while numbers := reader.recv(64):
            with _turn:
                for engine in _engines if signal.SIGINT in numbers else ():
                    engine.interrupt()
