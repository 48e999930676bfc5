"""The columns that a part of a query can see, and the input columns that each one comes from."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

# Pairs of an input, such as `processed.orders`, and one of its columns.
Sources = frozenset[tuple[str, str]]
NOTHING: Sources = frozenset()


def merged(parts: Iterable[Sources]) -> Sources:
    return NOTHING.union(*parts)


@dataclass(frozen=True)
class ScopeColumn:
    """A column in scope. `name` is in lower case, and empty when only the engine knows it."""

    name: str
    sources: Sources


@dataclass(frozen=True)
class Shape:
    """The columns of a relation. With `rest`, there are others too, of unknown number and place, made from `rest`."""

    fields: tuple[ScopeColumn, ...] = ()
    rest: Sources | None = None

    @cached_property
    def by_name(self) -> dict[str, Sources]:
        found: dict[str, Sources] = {}
        for column in self.fields:
            found[column.name] = found.get(column.name, NOTHING) | column.sources
        return found

    @cached_property
    def sources(self) -> Sources:
        return merged(column.sources for column in self.fields) | (self.rest or NOTHING)

    def renamed(self, names: list[str]) -> "Shape":
        if not names:
            return self
        if self.rest is not None:
            return Shape(tuple(ScopeColumn(name.lower(), self.sources) for name in names), self.sources)
        given = (ScopeColumn(name.lower(), column.sources) for name, column in zip(names, self.fields, strict=False))
        return Shape((*given, *self.fields[len(names) :]))

    def beside(self, other: "Shape") -> "Shape":
        rests = [shape.rest for shape in (self, other) if shape.rest is not None]
        return Shape(self.fields + other.fields, merged(rests) if rests else None)

    def joined(self, other: "Shape", shared: list[str], shared_first: bool) -> "Shape":
        """The columns of a join with USING, which gives each shared column once."""
        both = self.beside(other)
        keys = {name: ScopeColumn(name, both.by_name.get(name, NOTHING) | (both.rest or NOTHING)) for name in shared}
        if shared_first:
            left = [*keys.values(), *(column for column in self.fields if column.name not in keys)]
        else:
            left = [keys.get(column.name, column) for column in self.fields]
        return Shape((*left, *(column for column in other.fields if column.name not in keys)), both.rest)

    def lines_up_with(self, other: "Shape") -> bool:
        return self.rest is None and other.rest is None and len(self.fields) == len(other.fields)

    def stacked(self, other: "Shape") -> "Shape":
        if not self.lines_up_with(other):
            return Shape(rest=self.sources | other.sources)
        pairs = zip(self.fields, other.fields, strict=True)
        return Shape(tuple(ScopeColumn(top.name, top.sources | bottom.sources) for top, bottom in pairs))

    def stacked_by_name(self, other: "Shape") -> "Shape":
        both = self.beside(other)
        if both.rest is not None or "" in both.by_name:
            return Shape(rest=both.sources)
        return Shape(tuple(ScopeColumn(name, sources) for name, sources in both.by_name.items()))


@dataclass
class Scope:
    """What one SELECT can name. `star` is what `*` gives, and `aliases` are its own output columns so far."""

    outer: "Scope | None" = None
    tables: dict[str, Shape] = field(default_factory=dict)
    star: Shape = Shape()
    aliases: dict[str, Sources] = field(default_factory=dict)
    windows: dict[str, Sources] = field(default_factory=dict)

    def table(self, qualifier: list[str]) -> Shape | None:
        found = self.tables.get(".".join(qualifier))
        return found if found is not None or self.outer is None else self.outer.table(qualifier)

    def find(self, parts: list[str]) -> Sources | None:
        """The sources of `column`, `table.column`, `column.field` or a whole row; None when nothing has that name."""
        here = self._find_here(parts)
        if here is not None:
            return here
        further = self.outer.find(parts) if self.outer else None
        if self.star.rest is None and "" not in self.star.by_name:
            return further
        return (further or NOTHING) | (self.star.rest or NOTHING) | self.star.by_name.get("", NOTHING)

    def _find_here(self, parts: list[str]) -> Sources | None:
        for length in (2, 1):
            if len(parts) > length and (table := self.tables.get(".".join(parts[:length]))) is not None:
                if parts[length] in table.by_name:
                    return table.by_name[parts[length]]
                if parts[0] not in self.star.by_name:
                    # An outer table of the same name may have the column.
                    return table.sources | ((self.outer and self.outer.find(parts)) or NOTHING)
        if parts[0] in self.star.by_name:
            return self.star.by_name[parts[0]]
        if parts[0] in self.aliases:
            return self.aliases[parts[0]] | (self.star.rest or NOTHING)
        row = self.tables.get(".".join(parts))
        return None if row is None else row.sources
