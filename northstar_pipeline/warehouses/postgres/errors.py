"""What PostgreSQL's errors mean."""

import psycopg

from northstar_pipeline.model.errors import (
    NorthstarError,
    PassingError,
    PermissionDeniedError,
    PlatformError,
    SettingsError,
    SqlError,
    TargetError,
    UpstreamChangeError,
)
from northstar_pipeline.warehouses.remote.session import WarehouseSession

# By SQLSTATE, or by its class: the first two characters.
_KINDS: dict[str, type[NorthstarError]] = {
    "08": PassingError,  # connection exception
    "23": TargetError,  # a constraint that someone put on the table
    "25006": PermissionDeniedError,  # read-only transaction
    "28": PermissionDeniedError,  # invalid authorization
    "2B": TargetError,  # dependent objects still exist
    "3F": UpstreamChangeError,  # no such schema
    "40": PassingError,  # deadlock, or serialization failure
    "42501": PermissionDeniedError,
    "42710": TargetError,  # a type has the table's name
    "42P01": UpstreamChangeError,  # no such table
    "42P07": TargetError,  # the table exists
    "53": PlatformError,  # out of disk or memory
    "53300": PassingError,  # too many connections
    "55P03": PassingError,  # lock not available
    "57": PassingError,  # shutdown, or cancelled by an administrator
    "58": PlatformError,
    "XX": PlatformError,
}
# libpq gives no SQLSTATE for a refused login.
_REFUSED_LOGINS = ("authentication failed", "pg_hba.conf", "no password supplied", 'role "', "permission denied")


def label(session: WarehouseSession, error: Exception) -> NorthstarError:
    assert isinstance(error, psycopg.Error)
    state, report = error.sqlstate, error.diag
    if state is None:
        return session.failure(_kind_without_state(error), str(error))
    reason = ". ".join(filter(None, (report.message_primary, report.message_detail, report.message_hint)))
    if state == "57014" and "user request" not in reason:
        return session.timed_out()
    # A mistyped alias has the same SQLSTATE as a missing table.
    if state == "42P01" and "FROM-clause" in reason:
        return session.failure(SqlError, reason)
    return session.failure(_KINDS.get(state) or _KINDS.get(state[:2], SqlError), reason)


def _kind_without_state(error: psycopg.Error) -> type[NorthstarError]:
    reason = str(error)
    if isinstance(error, psycopg.DataError):
        return SqlError
    if any(words in reason for words in _REFUSED_LOGINS):
        return PermissionDeniedError
    if isinstance(error, psycopg.ProgrammingError) or ('database "' in reason and "does not exist" in reason):
        return SettingsError
    return PassingError
