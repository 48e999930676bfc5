"""A dataset's publications, and a change with its totals, examples and causes."""

from decimal import Decimal
from typing import TYPE_CHECKING, Any

from northstar_pipeline.cli.render import answers, text
from northstar_pipeline.model.candidates import Examples
from northstar_pipeline.model.changes import ChangeSummary, ColumnChange
from northstar_pipeline.model.checks import with_examples
from northstar_pipeline.model.tables import Column

if TYPE_CHECKING:
    from northstar_pipeline.service.reading.history import Difference, PublicationHistory, PublicationInfo


def show_history(history: "PublicationHistory") -> None:
    rows = [
        (p.number, f"{p.at:%Y-%m-%d %H:%M:%S} UTC", p.version, p.rows, p.added, p.removed, p.changed, _remarks(p))
        for p in history.publications
    ]
    header = ("No.", "Published", "Version", "Rows", "Added", "Removed", "Changed", "")
    text.table(header, rows, empty=f"{history.name} has no publications.")
    if history.head_bytes is not None and history.history_bytes is not None:
        text.say(f"\nOn disk: {_size(history.head_bytes)}, and {_size(history.history_bytes)} of history.", "dim")


def show_difference(found: "Difference") -> None:
    before = f"publication {found.before}" if found.before else "nothing"
    text.say(f"{found.name}: from {before} to {found.after or 'the held candidate'}", "bold")
    for verdict in found.verdicts:
        sentence = with_examples(verdict.sentence, verdict.examples)
        text.say(f"{'Held' if verdict.holds else 'Warning'}: {sentence}", "red" if verdict.holds else "yellow")
    show_change(found.change, found.examples)
    text.section("Causes", (cause.message for cause in found.causes))


def rows_moved(change: ChangeSummary) -> str:
    counts = {"added": change.added, "removed": change.removed, "changed": change.changed}
    moved = ", ".join(f"{count:,} {word}" for word, count in counts.items() if count) or "none differ"
    return f"{change.rows_before:,} → {change.rows_after:,} ({moved})"


def show_change(change: ChangeSummary, examples: Examples) -> None:
    by = f"matched by {', '.join(change.key)}" if change.key else "compared whole, since they have no key"
    text.say(f"Rows: {rows_moved(change)}, {by}")
    shapes = {"added": change.columns_added, "removed": change.columns_removed, "retyped": change.columns_retyped}
    for word, names in shapes.items() if change.rows_before else ():
        if names:
            text.say(f"Columns {word}: {', '.join(names)}")
    if moved := [column for column in change.columns if column.changed or difference_of(change, column)]:
        text.say()
        rows = [
            (c.column, c.changed, _figure(c.sum_before), _figure(c.sum_after), difference_of(change, c)) for c in moved
        ]
        text.table(("Column", "Changed", "Sum before", "Sum after", "Difference"), rows, numbers=(2, 3, 4))
    for word, found in examples.items():
        if found:
            text.heading(f"{word.capitalize()} rows, for example")
            _show_rows([_both(pair) for pair in found] if word == "changed" else found)


def _show_rows(rows: list[dict[str, Any]]) -> None:
    answers.show_rows([Column(name, "") for name in rows[0]], [list(row.values()) for row in rows])


def _both(pair: dict[str, Any]) -> dict[str, Any]:
    """A changed row, with both values where they differ."""
    before, after = pair["before"], pair["after"]
    return {
        name: new if before.get(name, new) == new else f"{answers.cell(before[name])} → {answers.cell(new)}"
        for name, new in after.items()
    }


def _figure(total: str | None) -> str:
    return "" if total is None else f"{Decimal(total):,f}"


def difference_of(change: ChangeSummary, column: ColumnChange) -> str:
    return f"{moved:+,f}" if (moved := change.sum_difference(column)) else ""


def _remarks(publication: "PublicationInfo") -> str:
    remarks = (
        publication.current and "current",
        publication.restores and f"rollback to {publication.restores}",
        publication.accepted and "accepted",
        *(f"tag {label}" for label in publication.tags),
        not publication.readable and "summary only",
    )
    return ", ".join(remark for remark in remarks if remark)


def _size(size: int) -> str:
    from rich.filesize import decimal

    return decimal(size)
