"""How one query differs from another, line by line."""

from dataclasses import dataclass
from difflib import SequenceMatcher
from enum import StrEnum

from northstar_pipeline.model.errors import NotFoundError
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.service.caller import Caller
from northstar_pipeline.service.reading.datasets import VersionInfo, list_versions

_CONTEXT_LINES = 4


class LineKind(StrEnum):
    SAME = "same"
    ADDED = "added"
    REMOVED = "removed"
    # Stands for unchanged lines that are left out.
    GAP = "gap"


@dataclass(frozen=True)
class DiffLine:
    mark: LineKind
    text: str = ""
    old_number: int | None = None
    new_number: int | None = None


@dataclass(frozen=True)
class SqlDiff:
    """`versions` are all of the dataset's, oldest first. `lines` is None where there is nothing to compare."""

    versions: list[VersionInfo]
    new: VersionInfo | None
    old: VersionInfo | None
    lines: list[DiffLine] | None


def compare_versions(caller: Caller, name: str, new: int | None = None, old: int | None = None) -> SqlDiff:
    """By default the newest version, against the one before it."""
    versions = list_versions(caller, name)
    by_number = {version.number: version for version in versions}
    for number in (new, old):
        if number is not None and number not in by_number:
            raise NotFoundError(f"{name} has no version {number}. See " + Remedy.VERSIONS(name) + ".")
    new = new or max(by_number, default=0)
    after, before = by_number.get(new), by_number.get(old or new - 1)
    lines = diff(before.sql, after.sql) if before and after and before.sql and after.sql else None
    return SqlDiff(versions, after, before, lines)


def diff(old: str, new: str) -> list[DiffLine]:
    """Empty when the two are the same."""
    before, after = old.strip().split("\n"), new.strip().split("\n")
    lines: list[DiffLine] = []
    for group in SequenceMatcher(None, before, after, autojunk=False).get_grouped_opcodes(_CONTEXT_LINES):
        if lines:
            lines.append(DiffLine(LineKind.GAP))
        for action, start, end, new_start, new_end in group:
            if action == "equal":
                lines += [
                    DiffLine(LineKind.SAME, before[i], i + 1, new_start + i - start + 1) for i in range(start, end)
                ]
            else:
                lines += [DiffLine(LineKind.REMOVED, before[i], old_number=i + 1) for i in range(start, end)]
                lines += [DiffLine(LineKind.ADDED, after[i], new_number=i + 1) for i in range(new_start, new_end)]
    return lines
