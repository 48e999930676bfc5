import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from dagster._core.storage.event_log.schema import SqlEventLogStorageMetadata
from dagster._core.storage.runs.schema import RunStorageSqlMetadata
from dagster._core.storage.schedules.schema import ScheduleStorageSqlMetadata
from pyiceberg.catalog.sql import SqlCatalogBaseTable

from northstar_pipeline.catalog import tables
from northstar_pipeline.catalog.catalog import Catalog
from northstar_pipeline.catalog.database import Database
from northstar_pipeline.catalog.format import FORMAT, VERSION_TABLE, migrate
from northstar_pipeline.model.errors import PlatformError, SettingsError


@pytest.mark.parametrize("is_migrated", [True, False])
def test_the_migrations_and_a_new_catalog_give_the_tables_in_the_code(tmp_path, is_migrated):
    if is_migrated:
        with Database.in_file(tmp_path / "catalog.db").transaction() as connection:
            migrate(connection)
    with Catalog(tmp_path).database.connect() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
        assert compare_metadata(context, tables.metadata) == []
        assert context.get_current_revision() == str(FORMAT)


def test_no_table_has_the_name_of_one_that_shares_its_schema_in_postgresql():
    others = (
        SqlEventLogStorageMetadata,
        RunStorageSqlMetadata,
        ScheduleStorageSqlMetadata,
        SqlCatalogBaseTable.metadata,
    )
    assert [name for other in others for name in other.tables if name in tables.metadata.tables] == []


def test_a_newer_format_is_refused(tmp_path):
    Catalog(tmp_path).close()
    with closing(sqlite3.connect(tmp_path / "catalog.db")) as database, database:
        database.execute(f"UPDATE {VERSION_TABLE} SET version_num = '{FORMAT + 1}'")
    with pytest.raises(SettingsError, match="from a newer Northstar"):
        Catalog(tmp_path)


def test_a_damaged_catalog_is_named(tmp_path):
    (tmp_path / "catalog.db").write_text("not a database, but long enough to be read as one" * 10)
    with pytest.raises(PlatformError, match=r"catalog\.db cannot be used"):
        Catalog(tmp_path)


def test_a_transaction_is_all_or_nothing(tmp_path):
    catalog = Catalog(tmp_path)
    with pytest.raises(RuntimeError), catalog.transaction():
        catalog.projects.ensure("lab")
        raise RuntimeError
    assert catalog.projects.all() == ["default"]
