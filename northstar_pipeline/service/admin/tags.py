"""Tags, which name the present state of every table and keep it."""

import re

from northstar_pipeline.access.visibility import require_admin, require_editor
from northstar_pipeline.model.clock import now
from northstar_pipeline.model.errors import DependencyError, NotFoundError
from northstar_pipeline.model.publications import Tag
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.refresh.retention import expire_history
from northstar_pipeline.service.caller import Caller
from northstar_pipeline.service.reading.past import parse_moment

_LABEL = re.compile(r"\w[\w .-]{0,99}")


def add_tag(caller: Caller, label: str) -> Tag:
    require_editor(caller.user)
    if not _LABEL.fullmatch(label) or label.isdecimal() or parse_moment(label):
        raise DependencyError(
            "A tag is up to 100 letters, digits, spaces, dots and dashes, and cannot read as a number or a date. "
            "Write it like close-2025-03."
        )
    catalog = caller.catalog
    with catalog.transaction():
        if catalog.tags.find(label):
            raise DependencyError(f"The tag {label} exists, and is left as it is. Choose another, or remove it first.")
        tag = Tag(label, now(), caller.user.name, catalog.publications.heads())
        catalog.tags.add(tag)
        caller.record("add tag", label)
    return tag


def list_tags(caller: Caller) -> list[Tag]:
    return caller.catalog.tags.all()


def remove_tag(caller: Caller, label: str) -> None:
    """What only the tag kept expires."""
    require_editor(caller.user)
    if (tag := caller.catalog.tags.find(label)) is None:
        raise NotFoundError(f"There is no tag {label}. See " + Remedy.TAGS() + ".")
    if tag.author != caller.user.name:
        require_admin(caller.user, "remove another person's tag")
    caller.catalog.tags.remove(tag)
    caller.record("remove tag", label)
    expire_history(caller.workspace, at_once=True)
