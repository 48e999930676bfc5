"""The templates, and the functions that they may use."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from markupsafe import Markup

from northstar_pipeline.model.checks import CLEANING_CHECKS
from northstar_pipeline.model.names import LAKE
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.model.wording import counted
from northstar_pipeline.service.reading.sql_diffs import diff
from northstar_pipeline.web.forms import fingerprint
from northstar_pipeline.web.views import captions, lineage_drawing, messages, prefills, text

_FILTERS = (
    *(text.number, text.figure, text.difference, counted, text.percent, text.elapsed, text.moment),
    *(text.caption, text.cell, text.sql),
    *(captions.kind, captions.origin, captions.draft_refresh, captions.source_refresh, captions.telling_example),
)
_FUNCTIONS = (
    *(text.is_number, text.adds_up, text.is_ordered, text.can_rank, text.ranks, diff, fingerprint),
    *(captions.finding_rows, captions.other_warnings, prefills.refill, prefills.schedule_fields, prefills.draft_fields),
)


@cache
def environment() -> Environment:
    templates = Environment(
        loader=PackageLoader("northstar_pipeline.web"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {function.__name__: function for function in _FILTERS}
    templates.filters["prose"] = _prose
    templates.globals |= {function.__name__: function for function in _FUNCTIONS}
    templates.globals |= {
        "lake": LAKE,
        "Remedy": Remedy,
        "operators": captions.OPERATORS,
        "check_meanings": CLEANING_CHECKS,
        "box_width": lineage_drawing.BOX_WIDTH,
        "box_height": lineage_drawing.BOX_HEIGHT,
    }
    return templates


@pass_context
def _prose(context: Context, message: str) -> Markup:
    """A page for someone who is not signed in offers no remedy."""
    is_signed_in = "next_steps" in context
    reader = messages.Reader(context["links"], context["can"], context["next_steps"]) if is_signed_in else None
    return messages.prose(message, reader)
