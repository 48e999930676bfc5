"""Which tables outside its folder a workspace may replace."""

from collections.abc import Callable
from dataclasses import dataclass

from northstar_pipeline.model.datasets import Dataset
from northstar_pipeline.model.remedies import Remedy

TAKE_OVER = "To write there from this workspace, and no longer from the other, run " + Remedy.TAKE_OVER() + "."


@dataclass(frozen=True)
class Owner:
    """A workspace, as the tables that it writes name it. `former` holds the ids that it had before it moved.

    `staged` says whether it made a dataset's build with that stamp, for the tables that name no owner.
    Without it, all of those are its own.
    """

    id: str | None = None
    former: tuple[str, ...] = ()
    staged: Callable[[Dataset, str], bool] | None = None

    def owns(self, named: str | None, dataset: Dataset, stamp: str) -> bool:
        if named is None:
            return self.staged is None or self.staged(dataset, stamp)
        return named in (self.id, *self.former)
