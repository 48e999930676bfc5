"""Counts, lists and long texts, as messages give them."""

from collections.abc import Sequence


def counted(number: int, noun: str) -> str:
    """Return the number with its noun, as in `1 row` and `2,000 rows`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def first_few(items: Sequence[str], most: int, separator: str = ", ") -> str:
    """Join the first `most` items, and count the rest, as in `a, b and 3 more`."""
    return separator.join(items[:most]) + (f" and {len(items) - most:,} more" if len(items) > most else "")


def shortened(text: str, longest: int) -> str:
    """Cut a text to `longest` characters, of which the last is then an ellipsis."""
    return text if len(text) <= longest else f"{text[: longest - 1]}…"
