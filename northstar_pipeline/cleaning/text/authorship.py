"""Which of a query's columns are left bare, and which hold exactly what the rules would write."""

from collections.abc import Iterable, Mapping

from northstar_pipeline.cleaning.formats.expressions import expression
from northstar_pipeline.cleaning.text.lists import same_expression, select_lists
from northstar_pipeline.model.cleaning import ColumnFormat
from northstar_pipeline.model.sqltext import quote_name


class Authorship:
    """Who wrote each column. `direct` says that the query is one SELECT from its table, so a name is a raw column."""

    def __init__(self, sql: str, renames: Mapping[str, str], *, direct: bool) -> None:
        lists = select_lists(sql)
        self._direct = direct and len(lists) == 1
        self._items = lists[0].named if self._direct else {}
        self._items |= {name: self._items[output] for name, output in renames.items() if output in self._items}
        # Any other unnamed item, such as COLUMNS(*), may stand for columns that it changes.
        self._star = self._direct and all(
            item.name or (item.star and "rename" not in item.body.lower()) for item in lists[0].items
        )
        self.comments = {name: item.comment for found in lists for name, item in found.named.items() if item.comment}
        self.comments |= {name: self.comments[output] for name, output in renames.items() if output in self.comments}

    def is_bare(self, name: str) -> bool:
        item = self._items.get(name.lower())
        return same_expression(item.expression, quote_name(name)) if item else self._star

    def by_rules(self, name: str, candidates: Iterable[ColumnFormat]) -> ColumnFormat | None:
        """The first of these formats from which the rules write the column's expression."""
        item = self._items.get(name.lower())
        if item is None or self.is_bare(name):
            return None
        return next((found for found in candidates if same_expression(item.expression, expression(name, found))), None)
