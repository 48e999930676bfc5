"""Printing lines and tables. Users' text is never read as markup, and its control characters are spelled out."""

import re
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime
from difflib import unified_diff
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console
    from rich.progress import Progress
    from rich.text import Text

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_WIDTH_IN_A_PIPE = 160
_STATE_STYLES = {
    "ok": "green",
    "built": "green",
    "error": "red",
    "failed": "red",
    "held": "yellow",
    "skipped": "yellow",
    "outdated": "yellow",
}


@cache
def _console(*, errors: bool = False) -> "Console":
    from rich.console import Console

    width = None if (sys.stderr if errors else sys.stdout).isatty() else _WIDTH_IN_A_PIPE
    return Console(stderr=errors, markup=False, highlight=False, emoji=False, width=width)


def styled(value: object, style: str = "") -> "Text":
    from rich.text import Text

    return value if isinstance(value, Text) else Text(_harmless(_words(value)), style)


def state(word: str) -> "Text":
    return styled(word, _STATE_STYLES.get(word, "dim"))


def say(message: str = "", style: str = "") -> None:
    if style:
        _console().print(styled(message, style), soft_wrap=True)
    else:
        # Importing rich would be a twentieth of a run with nothing to do.
        sys.stdout.write(_harmless(message).expandtabs() + "\n")
        sys.stdout.flush()


def complain(message: str) -> None:
    _console(errors=True).print(styled(message, "red"), soft_wrap=True)


def heading(title: str) -> None:
    say(f"\n{title}", "bold")


def section(title: str, lines: Iterable[str]) -> None:
    """Nothing, where there are no lines."""
    for position, line in enumerate(lines):
        if not position:
            heading(title)
        say(f"  {line}")


def sql(query: str) -> None:
    say("\n".join(f"  {line}" for line in query.strip().splitlines()), "cyan")


def sql_difference(old: str, new: str) -> None:
    """Only the lines that differ, each with its neighbours."""
    lines = list(unified_diff(old.strip().splitlines(), new.strip().splitlines(), lineterm="", n=2))[2:]
    for line in lines or [" (The query is the same.)"]:
        say("  ..." if line.startswith("@@") else f"  {line}", {"+": "green", "-": "red"}.get(line[0], "dim"))


def table(
    header: Sequence[str], rows: Sequence[Sequence[object]], *, empty: str = "", numbers: Iterable[int] = ()
) -> None:
    """Columns of integers, and those at the positions in `numbers`, are set to the right."""
    from rich import box
    from rich.table import Table
    from rich.text import Text

    if empty and not rows:
        say(empty)
        return
    right = {*numbers, *(position for row in rows for position, cell in enumerate(row) if type(cell) is int)}
    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for position, title in enumerate(header):
        grid.add_column(styled(title), justify="right" if position in right else "left", overflow="fold")
    for row in rows:
        grid.add_row(*map(styled, row))
    for line in _console().render_lines(grid, pad=False):
        shown = Text.assemble(*((segment.text, segment.style or "") for segment in line))
        shown.rstrip()
        _console().print(shown, soft_wrap=True)


def width() -> int:
    return _console().width


def moment(at: datetime) -> str:
    return f"{at:%Y-%m-%d %H:%M} UTC"


class ProgressBar:
    """Shown on standard error, and only in a terminal."""

    def __init__(self) -> None:
        self._bar: Progress | None = None

    def update(self, what: str, done: int, total: int) -> None:
        if not sys.stderr.isatty():
            return
        if self._bar is None:
            from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

            columns = (
                SpinnerColumn(),
                BarColumn(),
                TimeElapsedColumn(),
                TextColumn("{task.description}", markup=False),
            )
            self._bar = Progress(*columns, console=_console(errors=True), transient=True, redirect_stdout=False)
            self._bar.add_task("")
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], description=_harmless(what), completed=done, total=total)

    def stop(self) -> None:
        if self._bar:
            self._bar.stop()
            self._bar = None


def _words(value: object) -> str:
    if isinstance(value, datetime):
        return moment(value)
    return "" if value is None else f"{value:,}" if type(value) is int else str(value)


def _harmless(text: str) -> str:
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text.replace("\r\n", "\n"))
