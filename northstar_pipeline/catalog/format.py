"""The catalog's format number, and the migrations that lead to it."""

from pathlib import Path

from sqlalchemy import Connection, inspect, text

from northstar_pipeline.catalog import tables
from northstar_pipeline.catalog.database import Database
from northstar_pipeline.model.errors import SettingsError

FORMAT = 2
# Dagster may share the database, and it uses Alembic's default name.
VERSION_TABLE = "northstar_format"


def bring_up_to_date(database: Database) -> None:
    with database.connect() as connection:
        found = _format_of(connection)
    if found > FORMAT:
        raise SettingsError(
            f"This workspace's catalog has format {found}, from a newer Northstar; this one reads up to format "
            f"{FORMAT}. Nothing was changed. Upgrade Northstar to open it."
        )
    if found < FORMAT:
        with database.transaction() as connection:
            # Another process may have made it meanwhile.
            if _format_of(connection):
                migrate(connection)
            else:
                _create(connection)


def _format_of(connection: Connection) -> int:
    if not inspect(connection).has_table(VERSION_TABLE):
        return 0
    return int(connection.execute(text(f"SELECT version_num FROM {VERSION_TABLE}")).scalar() or 0)


def _create(connection: Connection) -> None:
    """Make a new catalog's tables directly, which takes less time than importing Alembic."""
    tables.metadata.create_all(connection, checkfirst=False)
    connection.execute(text(f"CREATE TABLE {VERSION_TABLE} (version_num VARCHAR(32) PRIMARY KEY)"))
    connection.execute(text(f"INSERT INTO {VERSION_TABLE} VALUES ('{FORMAT}')"))


def migrate(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    config.attributes.update(connection=connection, version_table=VERSION_TABLE)
    command.upgrade(config, "head")
