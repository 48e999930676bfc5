"""Results as Markdown."""

import os
import platform
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from benchmarks.processes import Cost

Row = Sequence[str]

BESIDE_COPY = ("Plain copy", "First run", "CPU", "Peak memory")


@dataclass(frozen=True)
class Target:
    case: str
    measured: str
    wanted: str
    met: bool

    @classmethod
    def at_most(cls, case: str, value: float, limit: float, unit: str) -> "Target":
        shown = f"{value:,.0f}" if limit >= 100 else f"{value:.2f}"
        return cls(case, f"{shown} {unit}", f"at most {limit:,}", value <= limit)


@dataclass(frozen=True)
class Section:
    """The first row of `figures` is their heading."""

    title: str
    figures: Sequence[Row]
    targets: Sequence[Target] = ()

    def markdown(self) -> str:
        verdicts = [(t.case, t.measured, t.wanted, "yes" if t.met else "**no**") for t in self.targets]
        targets = [_table([("Case", "Measured", "Target", "Met"), *verdicts])] if verdicts else []
        return "\n\n".join([f"### {self.title}", _table(self.figures), *targets])


def beside(seconds: float, baseline: float) -> str:
    return f"{seconds:.2f} s ({seconds / baseline:.2f}×)"


def beside_copy(run: Cost, copy: Cost) -> Row:
    """The cells under `BESIDE_COPY`."""
    times = beside(run.seconds, copy.seconds), beside(run.cpu_seconds, copy.cpu_seconds)
    return f"{copy.seconds:.2f} s", *times, f"{run.peak_mib:,.0f} MiB"


def conditions(arguments: Sequence[str]) -> str:
    command = f"make bench ARGS={shlex.quote(' '.join(arguments))}" if arguments else "make bench"
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    libraries = ", ".join(f"{name} {version(name)}" for name in ("duckdb", "dagster", "pyiceberg"))
    return (
        f"`{command}` on {os.cpu_count()} cores ({_processor()}) with {memory:.0f} GiB, {platform.system()}, "
        f"Python {platform.python_version()}, {libraries}."
    )


def _processor() -> str:
    facts = Path("/proc/cpuinfo")
    lines = facts.read_text().splitlines() if facts.exists() else []
    return next((line.partition(":")[2].strip() for line in lines if line.startswith("model name")), platform.machine())


def _table(rows: Sequence[Row]) -> str:
    heading, *body = (f"| {' | '.join(row)} |" for row in rows)
    return "\n".join([heading, "|---" * len(rows[0]) + "|", *body])
