"""Opening a MySQL connection that returns exact values, and holding a write to the time limit."""

import logging
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime, time, timedelta
from typing import Any

import pymysql
from pymysql import converters
from pymysql.constants import ER, FIELD_TYPE
from pymysql.cursors import SSCursor

from northstar_pipeline.model.database_url import DatabaseUrl, mysql_arguments
from northstar_pipeline.model.errors import NorthstarError
from northstar_pipeline.warehouses.remote.session import WarehouseSession

_log = logging.getLogger(__name__)


def connect(address: DatabaseUrl) -> "pymysql.Connection[Any]":
    conversions: dict[Any, Any] = dict(converters.conversions)
    conversions |= {FIELD_TYPE.TIMESTAMP: _instant, FIELD_TYPE.TIME: _time, FIELD_TYPE.BIT: int.from_bytes}
    return pymysql.connect(**mysql_arguments(address), autocommit=True, conv=conversions)


@contextmanager
def unbuffered(driver: "pymysql.Connection[Any]", drain: bool) -> Iterator[SSCursor]:
    """Rows that are left unread must be drained, or else the connection closed."""
    with closing(driver.cursor(SSCursor)) as cursor:
        try:
            yield cursor
        finally:
            # PyMySQL always drains, even a connection that is lost, and has no public way not to.
            result = cursor._result  # type: ignore[attr-defined]
            if result and result.unbuffered_active and not (drain and driver.open):
                result.unbuffered_active = False
                cursor.connection = None  # type: ignore[assignment]
                if driver.open:
                    driver.close()


@contextmanager
def time_limit(session: WarehouseSession) -> Iterator[None]:
    """Stop a statement at the time limit, from a second connection. max_execution_time holds only for a bare SELECT."""
    expired = threading.Event()
    [(connection_id,)] = session.run("SELECT connection_id()")

    def stop() -> None:
        expired.set()
        try:
            with closing(connect(session.address)) as second:
                stop_query(second, connection_id)
        except pymysql.Error as error:
            _log.warning("A query that passed its time limit could not be stopped. %s", session.label(error))

    timer = threading.Timer(session.seconds, stop)
    timer.start()
    try:
        yield
    except NorthstarError:
        if not expired.is_set():
            raise
    finally:
        timer.cancel()
        timer.join()
    if expired.is_set():
        raise session.timed_out()


def stop_query(driver: "pymysql.Connection[Any]", connection_id: int) -> None:
    """Stop a connection's query, unless it has ended by itself meanwhile."""
    try:
        driver.query(f"KILL QUERY {connection_id}")
    except pymysql.Error as error:
        if error.args[0] != ER.NO_SUCH_THREAD:
            raise


def _instant(text: str) -> datetime | str:
    value = converters.convert_datetime(text)
    return value.replace(tzinfo=UTC) if isinstance(value, datetime) else text


def _time(text: str) -> time | timedelta | str:
    """Read MySQL's time, which is a duration, as a time of day where it is one."""
    value = converters.convert_timedelta(text)
    return (datetime.min + value).time() if isinstance(value, timedelta) and value.days == 0 else value
