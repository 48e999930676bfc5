import pytest

from northstar_pipeline.cli.render.history import difference_of
from northstar_pipeline.model.changes import ChangeSummary, ColumnChange


@pytest.mark.parametrize(
    ("before", "after", "facts", "shown"),
    [
        ("1000.25", "3000.50", {}, "+2,000.25"),
        ("1.50", "1.5", {}, ""),
        ("1" + "0" * 100, "0.5", {}, f"-{10**100 - 1:,}.5"),
        (None, "7", {"columns_added": ("n",)}, "+7"),
        ("7", None, {"columns_removed": ("n",)}, "-7"),
        (None, "7", {"rows_before": 0}, "+7"),
        # A column that was text, and a sum with too many digits, are not sums of 0.
        (None, "7", {"columns_retyped": ("n",)}, ""),
        ("7", None, {}, ""),
    ],
)
def test_a_difference_is_shown_only_between_known_sums(before, after, facts, shown):
    change = ChangeSummary(**{"rows_before": 2, "rows_after": 2, "added": 0, "removed": 0} | facts)
    assert difference_of(change, ColumnChange("n", 1, before, after)) == shown
