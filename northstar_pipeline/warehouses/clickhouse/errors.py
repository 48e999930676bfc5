"""What ClickHouse's errors mean."""

from clickhouse_connect.driver.exceptions import DataError, ProgrammingError, scrub_error_details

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

_TIME_LIMIT = (159, 160)
_UNKNOWN_DATABASE = 81
_KINDS: dict[type[NorthstarError], tuple[int, ...]] = {
    # Read-only; a refused user, password or address; a constraint on a setting; denied; an expired user.
    PermissionDeniedError: (164, 192, 193, 194, 195, 291, 452, 497, 516, 720),
    # No such table or database.
    UpstreamChangeError: (60, _UNKNOWN_DATABASE),
    # The table exists; too large to drop; others depend on it.
    TargetError: (57, 359, 630),
    # Too many queries; the network; a read-only replica; too many parts; cancelled; no thread; a lock; Keeper.
    PassingError: (202, 209, 210, 242, 252, 394, 439, 473, 999),
    # Out of memory or disk; the account's quota, or its limit on rows or bytes; the server's storage.
    PlatformError: (173, 241, 243, 201, 158, 191, 307, 396, 76, 499),
}


def label(session: WarehouseSession, error: Exception) -> NorthstarError:
    code, reason = getattr(error, "code", None), str(error)
    said = scrub_error_details(reason.partition("DB::Exception: ")[2] or reason)
    if "Unable to open the chdb engine" in reason:
        return session.failure(PassingError, f"{said}. A chdb folder serves one process at a time")
    if code is None and session.address.port is None and "HTTPSConnectionPool" in reason:
        return session.failure(PassingError, f"{said}. If it has no TLS, and you trust the network, add secure=false")
    if code is None:
        return session.failure(_kind_without_code(error), said)
    if code in _TIME_LIMIT:
        return session.timed_out()
    if code == _UNKNOWN_DATABASE and f"Database {session.address.database} " in said:
        return session.failure(SettingsError, said)
    return session.failure(next((kind for kind, codes in _KINDS.items() if code in codes), SqlError), said)


def _kind_without_code(error: Exception) -> type[NorthstarError]:
    """The driver's own complaints: a value that Python cannot hold, or a setting that the account may not change."""
    if isinstance(error, (DataError, ValueError, OverflowError)):
        return SqlError
    return PermissionDeniedError if isinstance(error, ProgrammingError) else PassingError
