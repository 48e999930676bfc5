"""For each changed column, the SQL that sets its cells beside the raw ones and proves most of them right."""

from dataclasses import dataclass

from northstar_pipeline.cleaning.formats.expressions import CONVERSIONS, expression_on, result_type, unpadded
from northstar_pipeline.cleaning.formats.number_sql import unproven_numbers
from northstar_pipeline.cleaning.types import FLOATS, TEXT, TIME, ZONED, Family, family
from northstar_pipeline.cleaning.values.units import PERCENT
from northstar_pipeline.model.cleaning import ColumnFormat, Convention
from northstar_pipeline.model.sqltext import quote_text


@dataclass(frozen=True)
class Probe:
    """One column, raw and cleaned. `before` and `after` are expressions over `source`, with a row for each raw row.

    `output` is its name in the result. `literals` are the texts that its expression may name, and `read` says
    whether the query reads the raw column.
    """

    name: str
    output: str
    source: str
    before: str
    after: str
    raw_type: str
    type: str
    format: ColumnFormat
    by_rules: bool
    waived: bool
    literals: frozenset[str]
    read: bool

    @property
    def gated(self) -> bool:
        """Whether it gives either the right value or NULL, so that counting NULLs is a proof."""
        return self.by_rules and self.format.kind in CONVERSIONS

    @property
    def may_be_scaled(self) -> bool:
        """Whether it is a column of percentages that may have become fractions."""
        percentages = self.format.number is not None and self.format.number.unit == PERCENT
        return percentages and not self.by_rules and family(self.type) is Family.NUMBER

    @property
    def changed(self) -> str:
        if self.raw_type != self.type:
            return f"({self.before} IS NOT NULL OR {self.after} IS NOT NULL)"
        return f"({self.before} IS DISTINCT FROM {self.after})"

    @property
    def known_marker(self) -> str:
        text = unpadded(self.before, self.format.padding)
        return f"{text} IN ({', '.join(map(quote_text, self.format.markers))})"

    @property
    def unproven(self) -> str | None:
        """For a gated column, a test for the cells that the gate does not prove."""
        return unproven_numbers(self.before, self.format.number) if self.format.number else None

    @property
    def suspect(self) -> str:
        """A test for the cells that Python must judge."""
        doubt = self.unproven if self.by_rules else self._doubt()
        return f"({self.before} IS NOT NULL AND ({self.after} IS NULL{f' OR {doubt}' if doubt else ''}))"

    def _doubt(self) -> str | None:
        before, after = family(self.raw_type), family(self.type)
        if before is after is Family.TEXT:
            return None if self.waived else self._text_doubt()
        if self.type == TIME and self.raw_type != TIME and not self.waived:
            return f"CAST({self.after} AS {TEXT}) <> CAST({self.before} AS {TEXT})"
        if before is Family.NUMBER and after is Family.TEXT and not self.waived:
            return f"TRY_CAST({self.after} AS {self.raw_type}) <> {self.before}"
        if before is Family.NUMBER and after is Family.BOOLEAN and not self.waived:
            return f"{self.before} NOT IN (0, 1)"
        if after in (Family.TEXT, Family.OTHER):
            return None
        if before is Family.TEXT:
            return f"NOT coalesce({self._proof()}, false)"
        if before is after and not self.waived:
            return f"NOT coalesce({self._equals(self.before, self.raw_type)}, false)"
        return None

    def _text_doubt(self) -> str:
        before, after = f"trim({self.before})", f"trim({self.after})"
        digits = rf"regexp_full_match({after}, '\d+') AND regexp_full_match({before}, '\d+')"
        doubts = [f"(length({after}) < length({before}) AND {digits})", f"({after} = '' AND {before} <> '')"]
        if self.format.number or result_type(self.format) == ZONED:
            doubts.append(f"{after} <> {before}")
        elif self.format.date:
            same_day = f"TRY_CAST({after} AS TIMESTAMP) = {expression_on(self.before, self.format)}"
            doubts.append(f"({after} <> {before} AND NOT coalesce({same_day}, false))")
        return " OR ".join(doubts)

    def _proof(self) -> str:
        """Agreement with the rules' reading of the format, or else with the text itself."""
        if self.format.kind not in CONVERSIONS:
            same_text = f"CAST({self.after} AS {TEXT}) = {self.before}"
            return "false" if self.format.convention is Convention.COMMA else same_text
        reference, type_ = expression_on(self.before, self.format), result_type(self.format)
        if self.waived:
            return f"{reference} IS NOT NULL"
        if family(type_) is not family(self.type):
            # A count of seconds or days, whose meaning only the query knows. Eight digits may be a date in full.
            counted = self.format.number and family(self.type) is Family.DATE
            plausible = (
                f"length(trim({self.before})) <> 8 AND year({self.after}) <> 1970 AND year({self.after}) <= 9999"
            )
            return f"({reference} IS NOT NULL AND {plausible})" if counted else "false"
        proof = self._equals(reference, type_)
        if self.type in FLOATS:
            proof += f" AND length({self.before}) <= {15 if self.type == FLOATS[1] else 6}"
        return f"({proof} AND NOT {self.unproven})" if self.unproven else f"({proof})"

    def _equals(self, value: str, type_: str) -> str:
        """Both ways, since either cast may round."""
        if type_ == self.type:
            return f"{self.after} = {value}"
        return f"TRY_CAST({self.after} AS {type_}) = {value} AND TRY_CAST({value} AS {self.type}) = {self.after}"
