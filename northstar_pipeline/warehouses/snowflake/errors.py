"""What Snowflake's errors mean."""

from snowflake.connector import errors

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

_TIME_LIMIT = 630
# A wrong password or key, a missing second factor, a network policy, a role that is not the user's, and many more.
_REFUSED_LOGINS = range(390000, 400000)
_KINDS: dict[type[NorthstarError], tuple[int, ...]] = {
    # Insufficient privileges; no right on an object that exists; no warehouse or database that the role may use.
    PermissionDeniedError: (3001, 3041, 606, 90105),
    # An object does not exist or is not authorized; a view over what is gone or changed.
    UpstreamChangeError: (2003, 2037, 2057),
    # The object exists.
    TargetError: (2002,),
    # A missing or bad part of the login.
    SettingsError: (251001, 251005, 251006, 251007),
    # Cancelled; a lock; a closed connection; an expired session.
    PassingError: (604, 625, 250002, 390111, 390112, 390114),
    # An internal error; the resource monitor's quota.
    PlatformError: (603, 90073),
}


def label(session: WarehouseSession, error: Exception) -> NorthstarError:
    assert isinstance(error, errors.Error)
    reason = error.raw_msg or str(error)
    if error.errno == _TIME_LIMIT:
        return session.timed_out()
    kind = next((kind for kind, codes in _KINDS.items() if error.errno in codes), None)
    return session.failure(kind or _kind_by_class(error), reason)


def _kind_by_class(error: errors.Error) -> type[NorthstarError]:
    if error.errno in _REFUSED_LOGINS or (error.sqlstate or "").startswith("28"):
        return PermissionDeniedError
    from_query = (errors.ProgrammingError, errors.DataError, errors.IntegrityError, errors.NotSupportedError)
    return SqlError if isinstance(error, from_query) else PassingError
