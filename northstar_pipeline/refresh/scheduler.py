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
from northstar_pipeline.refresh.sizes import is_small, stored_size
from northstar_pipeline.workspace.workspace import Workspace

# Some wait for the disk while others work. More would only wait for Python's interpreter lock.
_THREADS = 4


@contextmanager
def side_threads() -> Iterator[ThreadPoolExecutor]:
    """On leaving, as after Ctrl-C, the work that has begun is finished and the rest is dropped."""
    threads = ThreadPoolExecutor(_THREADS, "side", initializer=ONE_CORE.set, initargs=(True,))
    try:
        yield threads
    finally:
        threads.shutdown(cancel_futures=True)


def refresh_all(
    run: Run, graph: Graph, datasets: Sequence[Dataset], on_start: Callable[[Dataset], None]
) -> Iterator[Refreshed]:
    """Yields each dataset's outcome. Those below a failure are left out, as Dagster leaves them out."""
    stopped: set[int] = set()
    for wave in _waves(graph, datasets):
        stopped |= {dataset.id for dataset in wave if any(source.id in stopped for source in graph.inputs(dataset))}
        for done in filter(None, _refresh_wave(run, [d for d in wave if d.id not in stopped], on_start)):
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


def _refresh_wave(run: Run, wave: Sequence[Dataset], on_start: Callable[[Dataset], None]) -> Iterator[Refreshed | None]:
    # A dataset may have been dropped since the run began.
    workspace, stored = run.workspace, run.workspace.catalog.graph()
    waiting = [stored.by_id[d.id] for d in wave if d.id in stored.by_id and kinds.of(d).is_built]
    sizes = _small_sizes(workspace, stored, waiting) if waiting[1:] else {}
    # One of each project goes alone, for what the others share: the imports, and the drafts of the new tables.
    by_need = sorted((d for d in waiting if d.id in sizes), key=lambda d: (d.published is not None, sizes[d.id]))
    first = {dataset.name.project: dataset for dataset in reversed(by_need)}.values()
    small = [dataset for dataset in waiting if dataset.id in sizes and dataset not in first]
    for dataset in first:
        on_start(dataset)
        yield refresh(run, dataset.id)
    with side_threads() as threads:
        started = [threads.submit(refresh, run, dataset.id) for dataset in small]
        for dataset in waiting:
            if dataset.id not in sizes:
                on_start(dataset)
                yield refresh(run, dataset.id)
        for dataset, outcome in zip(small, started, strict=True):
            on_start(dataset)
            yield outcome.result()


def _small_sizes(workspace: Workspace, graph: Graph, datasets: Sequence[Dataset]) -> dict[int, int]:
    """The bytes that each small build reads. Its own table counts too, since it is compared or merged with them."""
    found = {}
    for dataset in datasets:
        size = None if dataset.rules else kinds.of(dataset).size(workspace, dataset, graph.inputs(dataset))
        if size is not None and is_small(workspace, size, stored_size(workspace, dataset)):
            found[dataset.id] = size
    return found
