"""What a table's JSON values hold: the keys that became columns, and the lists that become tables."""

import json
from dataclasses import dataclass

# A column's header, followed by the keys that lead into its objects.
KeyPath = tuple[str, ...]


@dataclass(frozen=True)
class Nesting:
    """Each path stays once it was seen, so that a load without it removes no column and no table."""

    columns: tuple[KeyPath, ...] = ()
    lists: tuple[KeyPath, ...] = ()
    # Objects and lists that stay JSON text, and whose new keys add no columns.
    closed: tuple[KeyPath, ...] = ()
    # For a table made from a list: the raw columns of its parent that each row carries.
    carried: tuple[str, ...] = ()


def child_key(parent_key: str, path: KeyPath) -> str:
    """The source key of the table made from a list, such as `orders.json["lines"]`."""
    return parent_key + json.dumps(list(path), ensure_ascii=False)


def list_path(top_key: str, key: str) -> KeyPath:
    """The keys that lead from the records of the table `top_key` to the items of a table that is nested in it."""
    paths = key.removeprefix(top_key).replace('"]["', '","')
    return tuple(json.loads(paths or "[]"))
