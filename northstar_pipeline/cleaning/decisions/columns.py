"""The order in which the rules try a column, and the rules for yes/no words."""

from collections.abc import Mapping
from dataclasses import replace

from northstar_pipeline.cleaning.decisions.context import Context, Decision, converted
from northstar_pipeline.cleaning.decisions.dates import as_dates
from northstar_pipeline.cleaning.decisions.numbers import as_numbers
from northstar_pipeline.cleaning.decisions.text import as_text
from northstar_pipeline.cleaning.formats import identifiers
from northstar_pipeline.cleaning.formats.cells import Cells
from northstar_pipeline.cleaning.formats.dates import Trials
from northstar_pipeline.cleaning.values.markers import (
    BOOLEAN_WORDS,
    DOUBTFUL_INITIALS,
    TRUTH,
    UNDECIDED,
)
from northstar_pipeline.model.cleaning import ColumnFormat, FormatKind


def decide(cells: Cells, context: Context, trials: Mapping[str, Trials]) -> Decision:
    """Decide a column's format. `trials` has the outcome of reading each family of `date_candidates` on all rows."""
    if not cells.groups:
        return Decision(ColumnFormat(FormatKind.EMPTY))
    decision = as_dates(cells, context, trials) or as_numbers(cells, context) or _as_booleans(cells)
    return decision or as_text(cells, context)


def _as_booleans(cells: Cells) -> Decision | None:
    seen = {group.least.lower() for group in cells.real}
    if not seen or not seen <= TRUTH.keys() or identifiers.names_country(cells.name):
        return None
    if any(marker.lower() in UNDECIDED - cells.markers.in_text for marker in cells.missing):
        return None
    known = (*BOOLEAN_WORDS, *DOUBTFUL_INITIALS)
    spelled = {word for word in seen if len(word) > 2}
    trusted = known if spelled or identifiers.names_flag(cells.name) else BOOLEAN_WORDS
    pairs = [pair for pair in trusted if seen.issuperset(pair)]
    # A letter, "no" or "si" may be a code, unless its opposite is there too.
    lone = sorted(seen.difference(*pairs))
    initials = {word[0] for word in spelled}
    if not all(word in spelled or (pairs and (len(word) == 2 or word in initials)) for word in lone):
        return None
    # "Sim" and "Non" alone may be names.
    if not pairs and not seen <= {"yes", "true", "false"}:
        return None
    pairs += [next(pair for pair in known if word in pair) for word in lone]
    return Decision(replace(converted(cells, FormatKind.BOOLEAN), words=tuple(dict.fromkeys(pairs))))
