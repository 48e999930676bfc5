"""Dagster's SQLite storage, with one engine for each database.

The stock classes make an engine for each statement, and read all of Dagster's migrations whenever they are opened.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, Self

from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from dagster import DagsterEventType, EventLogEntry
from dagster._core.event_api import EventHandlerFn
from dagster._core.storage.event_log import ConsolidatedSqliteEventLogStorage, SqlEventLogStorageMetadata
from dagster._core.storage.event_log.polling_event_watcher import SqlPollingEventWatcher
from dagster._core.storage.runs import RunStorageSqlMetadata, SqliteRunStorage
from dagster._core.storage.schedules import ScheduleStorageSqlMetadata, SqliteScheduleStorage
from dagster._core.storage.sql import ALEMBIC_SCRIPTS_LOCATION
from dagster._serdes import ConfigurableClassData
from sqlalchemy import URL, Connection, MetaData, create_engine, event, inspect

from northstar_pipeline.orchestration.keys import COMMAND_JOB, DATA_OUTPUT

_WAIT_SECONDS = 120
# SQLite's `user_version` of a database that is completely set up.
_READY = 1


class _Database:
    def __init__(self, folder: str, name: str) -> None:
        Path(folder).mkdir(parents=True, exist_ok=True)
        url = URL.create("sqlite", database=str(Path(folder, f"{name}.db")))
        self.url = url.render_as_string()
        self.engine = create_engine(url, connect_args={"timeout": _WAIT_SECONDS}, max_overflow=-1)
        event.listen(self.engine, "connect", lambda connection, _: connection.execute("PRAGMA synchronous = NORMAL"))

    def set_up(self, tables: MetaData, *mark_indexes: Callable[[], None]) -> None:
        """Create the tables. Each step can be repeated, so the next process finishes what a killed one began."""
        with self.engine.begin() as connection:
            if connection.exec_driver_sql("PRAGMA user_version").scalar() == _READY:
                return
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            context = MigrationContext.configure(connection)
            if context.get_current_revision() is None:
                tables.create_all(connection)
                context.stamp(_migrations(), "head")
        for mark in mark_indexes:
            mark()
        with self.engine.begin() as connection:
            connection.exec_driver_sql(f"PRAGMA user_version = {_READY}")


@cache
def _migrations() -> ScriptDirectory:
    config = Config()
    config.set_main_option("script_location", ALEMBIC_SCRIPTS_LOCATION)
    return ScriptDirectory.from_config(config)


class _OnOneEngine:
    _database: _Database

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        with self._database.engine.begin() as connection:
            yield connection

    def dispose(self) -> None:
        self._database.engine.dispose()


class Runs(_OnOneEngine, SqliteRunStorage):
    def __init__(self, base_dir: str, inst_data: ConfigurableClassData | None = None) -> None:
        self._database = _Database(base_dir, "runs")
        super().__init__(self._database.url, inst_data)
        self._database.set_up(RunStorageSqlMetadata, self.migrate, self.optimize)

    @classmethod
    def from_config_value(cls, inst_data: ConfigurableClassData | None, config_value: Mapping[str, Any]) -> Self:
        return cls(config_value["base_dir"], inst_data)


class Schedules(_OnOneEngine, SqliteScheduleStorage):
    def __init__(self, base_dir: str, inst_data: ConfigurableClassData | None = None) -> None:
        self._database = _Database(base_dir, "schedules")
        super().__init__(self._database.url, inst_data)
        self._database.set_up(ScheduleStorageSqlMetadata, self.migrate, self.optimize)

    @classmethod
    def from_config_value(cls, inst_data: ConfigurableClassData | None, config_value: Mapping[str, Any]) -> Self:
        return cls(config_value["base_dir"], inst_data)


def _is_check_plan_or_output(entry: EventLogEntry) -> bool:
    if entry.dagster_event_type == DagsterEventType.STEP_OUTPUT:
        return entry.get_dagster_event().step_output_data.step_output_handle.output_name != DATA_OUTPUT
    return entry.dagster_event_type == DagsterEventType.ASSET_CHECK_EVALUATION_PLANNED


class EventLog(ConsolidatedSqliteEventLogStorage):
    def __init__(self, base_dir: str, inst_data: ConfigurableClassData | None = None) -> None:
        self._database = _Database(base_dir, "event_log")
        self._has_table = cache(self._look_for_table)
        self._poller = SqlPollingEventWatcher(self)
        super().__init__(base_dir, inst_data)
        self._database.set_up(SqlEventLogStorageMetadata, self.reindex_events, self.reindex_assets)

    def _init_db(self) -> None:
        """Dagster calls this only while the file is missing, and so would never finish a half-made one."""

    @contextmanager
    def _connect(self) -> Iterator[Connection]:
        with self._database.engine.begin() as connection:
            yield connection

    def store_event(self, event: EventLogEntry) -> None:
        """Stores an event. Of a command's run, it stores one event for each check, where Dagster makes three.

        The other two serve to execute a run again, which the UI cannot do with a job that no code location has.
        """
        if event.job_name != COMMAND_JOB or not _is_check_plan_or_output(event):
            super().store_event(event)

    def store_asset_check_event(self, event: EventLogEntry, event_id: int | None) -> None:
        if event.job_name == COMMAND_JOB:
            # It inserts the result under the event's run, with no search for a planned one to update.
            self._store_runless_asset_check_evaluation(event, event_id)
        else:
            super().store_asset_check_event(event, event_id)

    def has_table(self, table_name: str) -> bool:
        return self._has_table(table_name)

    def _look_for_table(self, name: str) -> bool:
        return inspect(self._database.engine).has_table(name)

    def watch(self, run_id: str, cursor: str | None, callback: EventHandlerFn) -> None:
        """The stock class waits for the database's file to change, but open connections write only to its WAL."""
        self._poller.watch_run(run_id, cursor, callback)

    def end_watch(self, run_id: str, handler: EventHandlerFn) -> None:
        self._poller.unwatch_run(run_id, handler)

    def dispose(self) -> None:
        self._poller.close()
        self._database.engine.dispose()
