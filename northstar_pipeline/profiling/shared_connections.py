"""Sharing one connection among the checks of many tables."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import TypeVar

from northstar_pipeline.warehouses.protocol import Connection

Connect = Callable[[Sequence[int]], AbstractContextManager[Connection]]
Task = TypeVar("Task")

_TABLES_PER_CONNECTION = 50


def with_connections(
    connect: Connect, tasks: Iterable[Task], tables_of: Callable[[Task], set[int]]
) -> Iterator[tuple[Connection, Task]]:
    """Each task with a connection that names its tables. With no tasks, nothing is opened."""
    groups: list[tuple[set[int], list[Task]]] = []
    for task in tasks:
        if not groups or len(groups[-1][0]) >= _TABLES_PER_CONNECTION:
            groups.append((set(), []))
        groups[-1][0].update(tables_of(task))
        groups[-1][1].append(task)
    for ids, group in groups:
        with connect(sorted(ids)) as connection:
            yield from ((connection, task) for task in group)
