"""Reading the documentation, and replaying the terminal sessions that it shows."""

import re
import shlex
import shutil
import subprocess
from contextlib import chdir
from pathlib import Path

from typer.testing import CliRunner

from northstar_pipeline.cli.main import app

ROOT = Path(__file__).resolve().parents[2]
DOCS = ROOT / "docs"
GUIDES = DOCS / "guides"
REFERENCE = DOCS / "reference"

_MARK = "<!-- `make docs` writes everything below this line. -->\n"
_FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def blocks(page, language):
    """The text of the page's fenced blocks in this language, in order."""
    return [text for found, text in _FENCED.findall(page.read_text()) if found == language]


def prose(page):
    return _FENCED.sub("", page.read_text())


def with_generated(page, text):
    """The page's written part, followed by this text."""
    return page.read_text().partition(_MARK)[0] + _MARK + text


def copy_example(folder):
    """The example workspace as a fresh clone has it."""
    for name in ("data", "sql"):
        shutil.copytree(ROOT / name, folder / name, dirs_exist_ok=True)
    shutil.copy(ROOT / "northstar.toml", folder)
    return folder


def replay(page, folder, stand_ins=None):
    """Runs each `$ command` of the page's console blocks. It must exit 0, or 1 where it ends in `# exits 1`.

    `stand_ins` maps the page's made-up addresses to the test's own.
    """
    session = "".join(blocks(page, "console")).replace("\\\n", "")
    for written, real in (stand_ins or {}).items():
        session = session.replace(written, str(real))
    exchanges = re.split(r"^\$ ", session, flags=re.MULTILINE)[1:]
    assert exchanges
    for exchange in exchanges:
        command, _, shown = (exchange, "", "") if "<<'END'" in exchange else exchange.partition("\n")
        code, printed = _run(command, folder)
        said = f"$ {command}\nThe page shows:\n{shown}\nIt exited {code}, and printed:\n{printed}"
        assert code == (1 if command.endswith("# exits 1") else 0), said
        assert shows(shown, printed), said


def _run(command, folder):
    """Northstar runs in this process, which saves its imports. Other commands go to the shell."""
    if command.startswith("northstar "):
        with chdir(folder):
            done = CliRunner().invoke(app, shlex.split(command, comments=True)[1:], catch_exceptions=False)
        return done.exit_code, done.output
    done = subprocess.run(["bash", "-ec", command], cwd=folder, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def shows(shown, printed):
    """Spacing and the length of a table's rule do not count, and `...` stands for anything."""

    def plain(text):
        return re.sub("─+", "─", " ".join(text.split()))

    return re.fullmatch(".*".join(re.escape(plain(piece)) for piece in shown.split("...")), plain(printed)) is not None
