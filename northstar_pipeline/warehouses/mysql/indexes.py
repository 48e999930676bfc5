"""Giving a staged table the indexes, constraints and partitions that someone added to the table that it replaces."""

import re

from northstar_pipeline.model.errors import SqlError
from northstar_pipeline.model.names import Target
from northstar_pipeline.model.tables import BOOKKEEPING_PREFIX
from northstar_pipeline.warehouses.remote.session import WarehouseSession, cannot_keep

_ADDITION = re.compile(r"^  ((?:PRIMARY |UNIQUE |FULLTEXT |SPATIAL )?KEY .*?|CONSTRAINT .*?),?$", re.MULTILINE)
# A constraint's name is unique in its schema, where the old table still has it.
_CONSTRAINT_NAME = re.compile(r"^CONSTRAINT `(?:[^`]|``)*` ")
_PARTITIONS = re.compile(r"^/\*!\d+ (PARTITION BY .*) \*/\Z", re.MULTILINE | re.DOTALL)
# The invisible key that Northstar or the server gives to a table that must have one.
_HIDDEN_KEY = re.compile(rf"PRIMARY KEY \((`(?:{BOOKKEEPING_PREFIX}row_id|my_row_id)`)\)")


def copy_additions(session: WarehouseSession, old: Target, new: Target) -> None:
    named = f"event_object_schema = {session.text(old.schema)} AND event_object_table = {session.text(old.table)}"
    if triggers := session.run(f"SELECT trigger_name FROM information_schema.triggers WHERE {named}"):
        raise cannot_keep(old, f"the trigger {triggers[0][0]}", "MySQL cannot move a trigger to another table.")
    definition = _definition(session, old)
    additions = [found for found in _ADDITION.findall(definition) if not _HIDDEN_KEY.match(found)]
    changes = {addition: "ADD " + _CONSTRAINT_NAME.sub("", addition) for addition in additions}
    key = next((addition for addition in additions if addition.startswith("PRIMARY KEY")), None)
    if key and (hidden := _HIDDEN_KEY.search(_definition(session, new))):
        changes[key] = f"DROP PRIMARY KEY, DROP COLUMN {hidden[1]}, {changes[key]}"
    changes |= {partitions: partitions for partitions in _PARTITIONS.findall(definition)}
    for addition, change in changes.items():
        try:
            session.run(f"ALTER TABLE {session.path(new)} {change}")
        except SqlError as error:
            raise cannot_keep(old, " ".join(addition.split()), str(error)) from None


def _definition(session: WarehouseSession, table: Target) -> str:
    return str(session.run(f"SHOW CREATE TABLE {session.path(table)}")[0][1])
