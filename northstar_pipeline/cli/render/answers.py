"""The rows of a query."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from northstar_pipeline.cli.render import text
from northstar_pipeline.model.tables import Column
from northstar_pipeline.model.wording import counted

if TYPE_CHECKING:
    from northstar_pipeline.service.reading.querying import Answer

_NUMERIC = ("INT", "DECIMAL", "NUMERIC", "NUMBER", "DOUBLE", "FLOAT", "REAL")
# Enough for any decimal or timestamp to stay on one line.
_WIDEST_COUNTED = 41


def show(answer: "Answer") -> None:
    show_rows(answer.columns, answer.rows)
    more = "; there are more, so add --limit or --format csv" if answer.truncated else ""
    text.say(f"{counted(len(answer.rows), 'row')}{more}", "dim")
    warn_behind(answer.behind)


def show_rows(columns: Sequence[Column], rows: Sequence[Sequence[Any]]) -> None:
    """Print rows. A wide table is printed in several blocks, so that no value is cut."""
    cells = [[cell(value) for value in row] for row in rows]
    blocks: list[list[int]] = []
    room = 0
    for position, column in enumerate(columns):
        needed = 3 + max([len(column.name), *(min(len(row[position]), _WIDEST_COUNTED) for row in cells)])
        if needed > room:
            blocks.append([])
            room = text.width()
        blocks[-1].append(position)
        room -= needed
    for block in blocks:
        if block is not blocks[0]:
            text.say()
        numbers = [place for place, p in enumerate(block) if any(word in columns[p].type.upper() for word in _NUMERIC)]
        text.table([columns[p].name for p in block], [[row[p] for p in block] for row in cells], numbers=numbers)


def warn_behind(names: Sequence[str]) -> None:
    if names:
        text.complain(f"Behind, so this is the last good data: {', '.join(names)}. `northstar ls` says why.")


def cell(value: Any) -> Any:
    if value is None:
        return text.styled("NULL", "dim")
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
