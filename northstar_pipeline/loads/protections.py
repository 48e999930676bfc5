"""A full load that looks like an accident does not replace good data."""

from northstar_pipeline.model.datasets import Dataset
from northstar_pipeline.model.errors import RefusedLoadError, WayOut
from northstar_pipeline.model.remedies import Remedy


def check_shrinkage(title: str, dataset: Dataset, rows: int, max_drop: float) -> None:
    before = dataset.rows or 0
    if before and not rows:
        raise _refusal(dataset, f"{title} is empty, but {dataset.name} has {before:,} rows.")
    if before and (before - rows) / before > max_drop:
        raise _refusal(
            dataset,
            f"{title} has {rows:,} rows, but {dataset.name} has {before:,}: a drop of {(before - rows) / before:.0%}, "
            f"and max_drop allows {max_drop:.0%}.",
        )


def _refusal(dataset: Dataset, why: str) -> RefusedLoadError:
    way_out = "The table keeps its data. If this is right, run " + Remedy.ACCEPT(dataset.name) + "."
    return RefusedLoadError(f"{why} " + way_out, WayOut.ACCEPT_FEWER_ROWS)


def how_to_reload(dataset: Dataset) -> str:
    return "To replace the table with what the source holds now, run " + Remedy.RELOAD(dataset.name) + "."
