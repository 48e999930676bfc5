"""Telling a workspace that was moved from one that was copied, which must leave the original's tables alone."""

import json
import secrets
import socket
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from northstar_pipeline.catalog.catalog import Catalog
from northstar_pipeline.catalog.database import Database
from northstar_pipeline.catalog.datasets import Facts
from northstar_pipeline.model.datasets import Dataset
from northstar_pipeline.model.errors import PlatformError, TargetError
from northstar_pipeline.model.lake_settings import LakeSettings
from northstar_pipeline.model.ownership import TAKE_OVER, Owner
from northstar_pipeline.model.secrets import expand

if TYPE_CHECKING:
    from northstar_pipeline.lake.lake import Lake
    from northstar_pipeline.lake.tables import Tables

_FACT = "identity"


@dataclass(frozen=True)
class _Place:
    """Where `.northstar/` is. A folder keeps its inode when it is moved within a file system, and a copy never does."""

    path: str
    host: str
    device: int
    inode: int

    @classmethod
    def of(cls, home: Path) -> "_Place":
        status = home.stat()
        return cls(str(home), socket.gethostname(), status.st_dev, status.st_ino)


@dataclass(frozen=True)
class _Identity:
    """Which workspace this is. A copy keeps the original's `origin`, and gets an `id` of its own."""

    origin: str
    id: str
    place: _Place
    former: tuple[str, ...] = ()
    is_copy: bool = False


def settle_identity(catalog: Catalog, home: Path) -> None:
    """Give the workspace an id when it has none, or is a copy. All the folders of a PostgreSQL catalog share one."""
    here, is_shared = _Place.of(home), not catalog.database.is_sqlite
    known = _read(catalog.facts)
    if known and (is_shared or (known.place.path, known.place.inode) == (here.path, here.inode)):
        return
    with catalog.transaction():
        if (known := _read(catalog.facts)) is None:
            # Before workspaces had ids, only a lake on this machine recorded its folder.
            old = catalog.facts.get("home")
            is_copy = bool(old and not is_shared and _is_still_there(Path(old), home, None))
            found = _Identity(secrets.token_hex(8), secrets.token_hex(8), here, is_copy=is_copy)
        else:
            found = known if is_shared else _in_new_place(known, here)
        catalog.facts.set(_FACT, json.dumps(asdict(found)))


def owner(catalog: Catalog) -> Owner:
    identity = _identity(catalog)

    def staged(dataset: Dataset, stamp: str) -> bool:
        is_published = dataset.published is not None and dataset.published.stamp.id == stamp
        return not identity.is_copy and (is_published or catalog.reports.was_staged(dataset, stamp))

    return Owner(identity.id, identity.former, staged)


def require_own_lake(catalog: Catalog, lake: "Lake", settings: LakeSettings) -> None:
    """Refuse to write to a bucket or a REST catalog that is another workspace's. One that is nobody's is claimed."""
    identity, named = _identity(catalog), lake.owner()
    if named == identity.id:
        return
    if named not in identity.former and (named is not None or _holds_anothers_tables(catalog, lake, settings)):
        place, setting = ("REST catalog", "[lake.rest]") if settings.rest else ("bucket", "lake.location")
        raise TargetError(
            f"The lake's {place} holds another workspace's tables, as it does for a copy or a clone, so nothing was "
            f"written. For a lake of its own, change {setting} in northstar.toml. " + TAKE_OVER
        )
    lake.set_owner(identity.id)


def claim_new_lake(catalog: Catalog, tables: "Tables") -> None:
    """Take the place that the lake is being moved to, unless it is another workspace's."""
    identity = _identity(catalog)
    if tables.owner() not in (None, identity.id, *identity.former):
        raise TargetError("That place holds another workspace's tables, so nothing was written. Choose another folder.")
    tables.set_owner(identity.id)


def is_empty_or_same(target: Catalog, own: Catalog) -> bool:
    """Whether a catalog is unused, or is this workspace's own copy from a move that was interrupted."""
    there = _read(target.facts)
    return there.id == _identity(own).id if there else not (target.datasets.all() or target.users.exist())


def _holds_anothers_tables(catalog: Catalog, lake: "Lake", settings: LakeSettings) -> bool:
    """Judge a lake that names no owner by the tables that this catalog knows."""
    identity = _identity(catalog)
    stored = {d.name: d.published.metadata_location or "" for d in catalog.datasets.all() if d.published}
    if settings.rest:
        remote = [name for name, location in stored.items() if not location.startswith(identity.place.path)]
        return lake.has_foreign_tables([] if identity.is_copy else remote)
    prefix = f"{expand(settings.location or '').rstrip('/')}/"
    return identity.is_copy and any(location.startswith(prefix) for location in stored.values())


def _in_new_place(known: _Identity, here: _Place) -> _Identity:
    old = known.place
    if not _is_still_there(Path(old.path), Path(here.path), known.origin):
        # It was renamed, or restored where it had been.
        if old.inode == here.inode or (old.host, old.path) == (here.host, here.path):
            return replace(known, place=here)
        # It was moved to another disk. With a new id, an original that turns up after all is refused in its turn.
        if old.host == here.host and old.device != here.device:
            return replace(known, id=secrets.token_hex(8), place=here, former=(*known.former, known.id))
    return _Identity(known.origin, secrets.token_hex(8), here, is_copy=True)


def _is_still_there(old: Path, home: Path, origin: str | None) -> bool:
    """Return whether another folder at `old` holds this workspace. One that cannot be read may."""
    try:
        if not (old / "catalog.db").exists() or old.samefile(home):
            return False
        if origin is None:
            return True
        database = Database.in_file(old / "catalog.db")
        try:
            other = _read(Facts(database))
        finally:
            database.engine.dispose()
    except (OSError, PlatformError):
        return True
    return other is None or other.origin == origin


def _identity(catalog: Catalog) -> _Identity:
    identity = _read(catalog.facts)
    assert identity is not None, "an open workspace has settled it"
    return identity


def _read(facts: Facts) -> _Identity | None:
    if (text := facts.get(_FACT)) is None:
        return None
    values = json.loads(text)
    return _Identity(**values | {"place": _Place(**values["place"]), "former": tuple(values["former"])})
