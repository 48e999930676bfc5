"""Work that is done for several tables at once, and must go on without those that it fails for."""

from collections.abc import Callable, Sequence
from typing import TypeVar

Result = TypeVar("Result")


def without_failing_tables(
    work: Callable[[Sequence[int]], Result], ids: Sequence[int], nothing: Result
) -> tuple[Result, dict[int, Exception]]:
    """The work's result for the tables that it can take together, and the fault of each other one.

    A fault that takes two tables falls on the later one. So where several are blamed, one earlier table may be the
    cause, and the other order is tried too.
    """
    found = _bisect(work, ids, nothing)
    if len(found[1]) > 1:
        return min(found, _bisect(work, ids[::-1], nothing), key=lambda outcome: len(outcome[1]))
    return found


def _bisect(
    work: Callable[[Sequence[int]], Result], ids: Sequence[int], result: Result
) -> tuple[Result, dict[int, Exception]]:
    """Do the work on all tables that it succeeds for. An error names no table, so a batch that fails is halved."""
    admitted: list[int] = []
    faults = {}
    batches = [ids] if ids else []
    while batches:
        batch = batches.pop()
        try:
            result = work([*admitted, *batch])
        except Exception as error:  # noqa: BLE001 - it is handed back with the table that it belongs to
            if half := len(batch) // 2:
                batches += [batch[half:], batch[:half]]
            else:
                faults[batch[0]] = error
        else:
            admitted += batch
    return result, faults
