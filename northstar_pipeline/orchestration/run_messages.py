"""What a command tells the Dagster job that follows its builds."""

from dataclasses import dataclass
from pathlib import Path

from northstar_pipeline.catalog.graph import Graph
from northstar_pipeline.model.datasets import Dataset
from northstar_pipeline.model.profiles import Relationship
from northstar_pipeline.refresh.job import Refreshed


@dataclass(frozen=True)
class RunRequest:
    root: Path
    run_id: str
    graph: Graph
    datasets: tuple[Dataset, ...]
    tags: dict[str, str]


@dataclass(frozen=True)
class Finished:
    """The last update of a run."""

    relationships: tuple[Relationship, ...]


Update = Refreshed | Finished
