"""The `[cleaning]` table of northstar.toml."""

from typing import Literal

from pydantic import Field

from northstar_pipeline.model.sections import Section


class Conventions(Section):
    """Answers for many tables at once. `KEY` is `"table"` or `"table.column"`, and the most specific value wins.

    What the values prove, or an answer, wins over these. To apply one to an existing query, run `northstar clean`.
    """

    date_order: Literal["day_first", "month_first", "year_first"] | None = None
    """How to read `03/04/2024`."""
    decimal_mark: Literal[".", ","] | None = None
    """The sign before the decimals."""
    first_year: Literal[1930, 1969] | None = None
    """Where two-digit years begin."""


class CleaningSettings(Conventions):
    """How tables are cleaned."""

    review: bool = False
    """Makes a new table's query wait for `northstar apply`."""
    max_lost: float = Field(default=0.01, ge=0, le=1)
    """The share of a column's real values that may become NULL as junk."""
    markers: tuple[str, ...] = ()
    """More ways of writing "no data", in any column and any letter case."""
    formats: dict[str, Conventions] = Field(default_factory=dict)

    def conventions(self, table: str, column: str) -> Conventions:
        """The most specific value of each setting."""
        scopes = [self.formats[key] for key in (f"{table}.{column}", table) if key in self.formats]
        if not scopes:
            return self
        return Conventions(
            date_order=next((scope.date_order for scope in scopes if scope.date_order), self.date_order),
            decimal_mark=next((scope.decimal_mark for scope in scopes if scope.decimal_mark), self.decimal_mark),
            first_year=next((scope.first_year for scope in scopes if scope.first_year), self.first_year),
        )
