"""Walking a graph that may have cycles."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

T = TypeVar("T")


def reachable(
    start: Iterable[T], neighbours: Callable[[T], Iterable[T]], key: Callable[[T], Hashable] = lambda node: node
) -> list[T]:
    """Return the nodes of `start` and all that they lead to, nearest first. Nodes with one `key` count once."""
    found: dict[Hashable, T] = {}
    waiting = deque(start)
    while waiting:
        if (identity := key(node := waiting.popleft())) not in found:
            found[identity] = node
            waiting.extend(neighbours(node))
    return list(found.values())
