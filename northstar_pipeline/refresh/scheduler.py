"""Refreshing a command's datasets: inputs before their readers, and small tables side by side.

A large build uses every core and may use all of `limits.memory`, so those take turns. A small table needs neither, and
its time is mostly fixed cost. Only Northstar's own SQL runs in the side threads, since a person's may need any memory.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from graphlib import TopologicalSorter

from northstar_pipeline.catalog.graph import Graph
from northstar_pipeline.lake.engine import ONE_CORE
from northstar_pipeline.model.datasets import Dataset
from northstar_pipeline.refresh import kinds
from northstar_pipeline.refresh.job import Refreshed, Run
from northstar_pipeline.refresh.pipeline import refresh
from northstar_pipeline.workspace.workspace import Workspace

# Some wait for the disk while others work. More would only wait for Python's interpreter lock.
_THREADS = 4
# A table is small when this many of its size fit in `limits.memory`.
_SMALL_SHARE = 64


@contextmanager
def side_threads() -> Iterator[ThreadPoolExecutor]:
    """On leaving, as after Ctrl-C, the work that has begun is finished and the rest is dropped."""
    threads = ThreadPoolExecutor(_THREADS, "side", initializer=ONE_CORE.set, initargs=(True,))
    try:
        yield threads
    finally:
        threads.shutdown(cancel_futures=True)


def is_small(workspace: Workspace, size: int | None) -> bool:
    return size is not None and size * _SMALL_SHARE <= workspace.settings.limits.memory_bytes


def refresh_all(
    run: Run, graph: Graph, datasets: Sequence[Dataset], on_start: Callable[[Dataset], None]
) -> Iterator[Refreshed]:
    """Yields each dataset's outcome. Those below a failure are left out, as Dagster leaves them out."""
    stopped: set[int] = set()
    for wave in _waves(graph, datasets):
        stopped |= {dataset.id for dataset in wave if any(source.id in stopped for source in graph.inputs(dataset))}
        for done in _refresh_wave(run, [dataset for dataset in wave if dataset.id not in stopped], on_start):
            if not done.has_data:
                stopped.add(done.dataset.id)
            yield done


def _waves(graph: Graph, datasets: Sequence[Dataset]) -> Iterator[list[Dataset]]:
    """The datasets in groups that wait only for earlier groups."""
    priorities = {dataset.id: kinds.of(dataset).priority(graph, dataset) for dataset in datasets}
    sorter = TopologicalSorter({d.id: [s.id for s in graph.inputs(d) if s.id in priorities] for d in datasets})
    sorter.prepare()
    ready: set[int] = set()
    while ready := ready.union(sorter.get_ready()):
        highest = max(priorities[id_] for id_ in ready)
        wave = {id_ for id_ in ready if priorities[id_] == highest}
        yield sorted((graph.by_id[id_] for id_ in wave), key=lambda d: (d.name.layer.value, d.name.name, d.id))
        sorter.done(*wave)
        ready -= wave


def _refresh_wave(run: Run, wave: Sequence[Dataset], on_start: Callable[[Dataset], None]) -> Iterator[Refreshed]:
    # A dataset may have been dropped since the run began.
    workspace, stored = run.workspace, run.workspace.catalog.graph()
    waiting = [stored.by_id[d.id] for d in wave if d.id in stored.by_id and kinds.of(d).is_built]
    sizes = {d.id: kinds.of(d).size(workspace, d, stored.inputs(d)) for d in waiting} if waiting[1:] else {}
    small = [dataset for dataset in waiting if is_small(workspace, sizes.get(dataset.id))]
    large = [dataset for dataset in waiting if not is_small(workspace, sizes.get(dataset.id))]
    if small:
        # One goes alone, for what all of them share: the imports, and the drafts of the new tables.
        first = min(small, key=lambda dataset: (dataset.published is not None, sizes[dataset.id]))
        small.remove(first)
        on_start(first)
        yield refresh(run, first.id)
    with side_threads() as threads:
        started = [threads.submit(refresh, run, dataset.id) for dataset in small]
        for dataset in large:
            on_start(dataset)
            yield refresh(run, dataset.id)
        for dataset, outcome in zip(small, started, strict=True):
            on_start(dataset)
            yield outcome.result()
