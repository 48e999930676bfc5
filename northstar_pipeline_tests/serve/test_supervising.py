import os
import socket
import time

import pytest

from northstar_pipeline.cli.commands.serving import writes_to_journal
from northstar_pipeline.model.errors import PlatformError
from northstar_pipeline.serve.children import RESTARTS, Child, stop_all
from northstar_pipeline.serve.listening import server_lock
from northstar_pipeline_tests.support.servers import free_port


def refusal(ws, *arguments):
    return ws(*arguments, exits=1)["error"]["message"]


@pytest.mark.parametrize(("taken", "other"), [("--port", "--dagster-port"), ("--dagster-port", "--port")])
def test_a_port_in_use_is_named_before_anything_starts(chain, taken, other):
    with socket.create_server(("127.0.0.1", 0)) as occupant:
        port = occupant.getsockname()[1]
        message = refusal(chain, "serve", taken, port, other, free_port())
    assert message == f"Port {port} is in use. Stop the program that has it, or choose another with {taken}."
    assert not (chain.root / ".northstar" / "logs").exists()


def test_options_that_cannot_work_are_refused(chain):
    port = free_port()
    assert "cannot share port" in refusal(chain, "serve", "--port", port, "--dagster-port", port)
    assert "is not a file" in refusal(chain, "ui", "--port", port, "--workspace-file", chain.root / "none.yaml")


def test_a_workspace_is_served_once(chain):
    with chain.caller() as caller, server_lock(caller.workspace):
        assert f"served already, by process {os.getpid()}" in refusal(chain, "ui", "--port", free_port())


def test_a_child_that_keeps_dying_is_given_up_and_its_log_holds_no_password(tmp_path):
    (tmp_path / "failing.py").write_text("raise SystemExit('postgresql://ana:hunter22@db/shop \\x1b[31mrefused')")
    child, revivals = Child("The worker", ["failing"], os.environ, tmp_path / "worker.log"), 0
    with pytest.raises(PlatformError, match=r"The worker stopped 6 times .* The cause is in .*worker\.log"):
        while True:
            revivals += child.restart_if_dead()
            time.sleep(0.01)
    stop_all([child])
    assert revivals == RESTARTS
    assert set(child.log.read_text().splitlines()) == {"postgresql://ana:***@db/shop refused"}


def test_the_journal_is_told_from_a_terminal_that_only_inherited_its_variable(tmp_path, monkeypatch):
    with (tmp_path / "journal").open("w") as journal, (tmp_path / "terminal").open("w") as terminal:
        status = os.fstat(journal.fileno())
        monkeypatch.setenv("JOURNAL_STREAM", f"{status.st_dev}:{status.st_ino}")
        assert (writes_to_journal(journal), writes_to_journal(terminal)) == (True, False)
