"""Columns and rows, as any warehouse returns them."""

from dataclasses import dataclass
from typing import Any

BOOKKEEPING_PREFIX = "_ns_"


@dataclass(frozen=True)
class Column:
    """A name and a type. `type` is spelled as the warehouse spells it: DuckDB's names for the lake."""

    name: str
    type: str

    @property
    def is_bookkeeping(self) -> bool:
        return self.name.startswith(BOOKKEEPING_PREFIX)


@dataclass(frozen=True)
class Rows:
    """Python values: exact `Decimal`s, and timestamps in UTC. `truncated` says that a limit cut them."""

    columns: tuple[Column, ...]
    rows: list[tuple[Any, ...]]
    truncated: bool = False
