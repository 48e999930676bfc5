"""The comment that proves Northstar made a table or view, and says what from."""

import json
from dataclasses import asdict, dataclass, field, replace

from northstar_pipeline.model.datasets import Dataset, Stamp
from northstar_pipeline.model.errors import TargetError
from northstar_pipeline.model.names import Target
from northstar_pipeline.model.ownership import Owner

_PREFIX = "Built by Northstar; keep this comment. "


@dataclass(frozen=True)
class OwnerMark:
    """A table's proof of origin. Naming `target` keeps a copy of the table, comment and all, from passing for it.

    A view has `sql`. `owner` is the id of the workspace that may replace it.
    """

    project: str
    dataset: str
    target: str
    stamp: str
    version: int | None = None
    inputs: dict[str, str] = field(default_factory=dict)
    rows: int | None = None
    sql: str | None = None
    owner: str | None = None

    @classmethod
    def of(
        cls, dataset: Dataset, stamp: Stamp, owner: Owner, rows: int | None = None, sql: str | None = None
    ) -> "OwnerMark":
        name, target = dataset.name, str(target_of(dataset))
        return cls(name.project, str(name), target, stamp.id, stamp.version, stamp.inputs, rows, sql, owner.id)

    @classmethod
    def read(cls, comment: str | None, target: Target) -> "OwnerMark | None":
        if not comment or not comment.startswith(_PREFIX):
            return None
        try:
            mark = cls(**json.loads(comment.removeprefix(_PREFIX)))
        except (ValueError, TypeError):
            return None
        # MySQL may be set up to store every name in lower case.
        return mark if str(mark.target).lower() == str(target).lower() else None

    def comment(self, longest: int | None = None) -> str:
        """Inputs that do not fit are left out. After a crash, the table then counts as stale, and is rebuilt."""
        text = _PREFIX + json.dumps({key: value for key, value in asdict(self).items() if value is not None})
        return text if longest is None or len(text) <= longest else replace(self, inputs={}).comment()

    def is_of(self, dataset: Dataset) -> bool:
        return (self.project, self.dataset) == (dataset.name.project, str(dataset.name))

    def stamp_for(self, dataset: Dataset) -> Stamp:
        if dataset.published and dataset.published.stamp.id == self.stamp:
            return dataset.published.stamp
        return Stamp(self.stamp, self.version, self.inputs)


def target_of(dataset: Dataset) -> Target:
    if dataset.target is None:
        raise TargetError(f"{dataset.name} has no table in its warehouse. Give it one with --target SCHEMA.TABLE.")
    return dataset.target
