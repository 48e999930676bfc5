"""A translated query."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count

_names = count()


@dataclass(frozen=True)
class TranslatedQuery:
    """A query in Spark's SQL. `ordered` says that a LIMIT may take its first rows: they are alike, or in order."""

    sql: str
    columns: tuple[str, ...]
    ordered: bool = False

    @property
    def source(self) -> str:
        return f"({self.sql})"


def new_names(number: int) -> tuple[str, ...]:
    """No two columns share a name, so none needs its table's."""
    return tuple(f"c{next(_names)}" for _ in range(number))


def select(values: Iterable[object], rest: str, *, ordered: bool = False) -> TranslatedQuery:
    """Select these values. `rest` follows FROM."""
    given = list(values)
    names = new_names(len(given))
    listed = ", ".join(f"{value} AS {name}" for value, name in zip(given, names, strict=True))
    # A relation may have rows and no columns, as under count(*).
    return TranslatedQuery(f"SELECT {listed or f'0 AS {new_names(1)[0]}'} FROM {rest}", names, ordered)
