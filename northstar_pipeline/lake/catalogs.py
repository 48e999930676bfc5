"""Opening the Iceberg catalog that the settings name."""

import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from pyiceberg.exceptions import NamespaceAlreadyExistsError, NoSuchNamespaceError

from northstar_pipeline.lake.storage import LakeIO
from northstar_pipeline.model.hashing import hash_text
from northstar_pipeline.model.lake_settings import LakeSettings, RestSettings, S3Settings
from northstar_pipeline.model.secrets import expand

if TYPE_CHECKING:
    from pyiceberg.catalog import Catalog

_NAME = "northstar"
_SQLITE_WAIT_SECONDS = 60


def storage_properties(s3: S3Settings) -> dict[str, str]:
    return _expanded(
        {
            "py-io-impl": f"{LakeIO.__module__}.{LakeIO.__name__}",
            "s3.endpoint": s3.endpoint,
            "s3.region": s3.region,
            "s3.access-key-id": s3.access_key_id,
            "s3.secret-access-key": s3.secret_access_key,
            "s3.session-token": s3.session_token,
        }
    )


def open_catalog(home: Path, settings: LakeSettings, catalog_url: str | None) -> "Catalog":
    properties = storage_properties(settings.s3)
    if settings.rest:
        return _rest_catalog(settings.rest, properties)
    # Each location has its own tables, so changing it builds them afresh there.
    place = hash_text(expand(settings.location).rstrip("/"))[:8] if settings.location else ""
    return _sql_catalog(f"{_NAME}_{place}" if place else _NAME, home, catalog_url, properties)


def ensure_namespace(catalog: "Catalog", namespace: tuple[str, ...], **properties: str) -> None:
    from sqlalchemy.exc import IntegrityError

    if catalog.namespace_exists(namespace):
        return
    try:
        catalog.create_namespace(namespace, properties)
    except (NamespaceAlreadyExistsError, IntegrityError):
        # Another run may have made it in between.
        if not catalog.namespace_exists(namespace):
            raise


def identity(catalog: "Catalog") -> str:
    """A random name that the catalog keeps for life."""
    ensure_namespace(catalog, (_NAME,), identity=secrets.token_hex(6))
    return str(catalog.load_namespace_properties((_NAME,))["identity"])


def own_properties(catalog: "Catalog") -> dict[str, str]:
    """The properties of the namespace in which Northstar keeps facts about the whole catalog."""
    return catalog.load_namespace_properties((_NAME,)) if catalog.namespace_exists((_NAME,)) else {}


def set_own_property(catalog: "Catalog", key: str, value: str) -> None:
    ensure_namespace(catalog, (_NAME,), **{key: value})
    if (properties := own_properties(catalog)).get(key) == value:
        return
    try:
        catalog.update_namespace_properties((_NAME,), updates={key: value})
    except (NoSuchNamespaceError, NotImplementedError):
        # Some catalogs, such as SeaweedFS's, cannot change properties. The namespace holds no tables.
        catalog.drop_namespace((_NAME,))
        catalog.create_namespace((_NAME,), {**properties, key: value})


def _sql_catalog(name: str, home: Path, url: str | None, properties: dict[str, str]) -> "Catalog":
    from filelock import FileLock
    from pyiceberg.catalog.sql import SqlCatalog
    from sqlalchemy import URL, NullPool, create_engine

    home.mkdir(parents=True, exist_ok=True)
    embedded = URL.create("sqlite", database=str(home / "iceberg.db"), query={"timeout": str(_SQLITE_WAIT_SECONDS)})
    # The first run creates the catalog's tables, and two may start together.
    with FileLock(home / "iceberg.lock"):
        if not url:
            # A commit then waits for the disk once, and not four times.
            with create_engine(embedded, poolclass=NullPool).connect() as database:
                database.exec_driver_sql("PRAGMA journal_mode = WAL")
        return SqlCatalog(name, uri=url or embedded.render_as_string(), pool_pre_ping=str(bool(url)), **properties)


def _rest_catalog(rest: RestSettings, properties: dict[str, str]) -> "Catalog":
    from pyiceberg.catalog.rest import RestCatalog

    access = {
        "uri": rest.url,
        "warehouse": rest.warehouse,
        "prefix": rest.prefix,
        "token": rest.token,
        "credential": rest.credential,
        "scope": rest.scope,
        "oauth2-server-uri": rest.oauth_url,
    }
    return RestCatalog(_NAME, **_expanded(access), **properties)


def _expanded(properties: Mapping[str, str | None]) -> dict[str, str]:
    return {key: expand(value) for key, value in properties.items() if value is not None}
