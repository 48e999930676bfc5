"""Estimating the memory that a table takes, to tell which builds may run side by side."""

from northstar_pipeline.model.datasets import Dataset
from northstar_pipeline.model.errors import NorthstarError
from northstar_pipeline.workspace.workspace import Workspace

# A table is small when this many of its size fit in `limits.memory`.
_SMALL_SHARE = 64
_CELL_BYTES = 12
# Parquet packs long texts to about this part of their size.
_PACKING = 4


def is_small(workspace: Workspace, *sizes: int | None) -> bool:
    """Whether each of these numbers of bytes is known, and small."""
    return all(size is not None and size * _SMALL_SHARE <= workspace.settings.limits.memory_bytes for size in sizes)


def stored_size(workspace: Workspace, table: Dataset) -> int | None:
    """About how many bytes a lake table's published rows take in memory. None if its files cannot be listed."""
    if not table.rows:
        return 0
    try:
        packed = sum(file.size for file in workspace.lake.contents(table).files)
    except NorthstarError:
        # The build meets the same fault in its turn, and mends or records it.
        return None
    return max(table.rows * len(table.columns) * _CELL_BYTES, packed * _PACKING)
