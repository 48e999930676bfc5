"""What MySQL's errors mean."""

import pymysql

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

# The warnings of a value that was cut, out of range, misread, or made NULL by an error.
CHANGED_VALUES = frozenset({1260, 1264, 1265, 1292, 1300, 1301, 1365, 1366, 1411, 1441, 3020})
_TIME_LIMIT = 3024
_UNKNOWN_DATABASE = 1049
_CLIENT_ERRORS = range(2000, 3000)
_KINDS: dict[type[NorthstarError], tuple[int, ...]] = {
    # Denied for a schema, a login, a table, a column, a privilege, a routine; read-only; a locked or expired account.
    PermissionDeniedError: (1044, 1045, 1130, 1698, 1142, 1143, 1227, 1370, 1290, 1792, 1820, 1862, 3118),
    # No such schema or table, or a view over what is gone.
    UpstreamChangeError: (_UNKNOWN_DATABASE, 1146, 1356),
    # The table exists; too many columns; too long a row or name; a foreign key; a primary key is required.
    TargetError: (1050, 1117, 1118, 1059, 1103, 1347, 3730, 3750),
    # Too many connections; shutdown; the network; a lock; a deadlock; killed; idle for too long.
    PassingError: (1040, 1203, 1053, 1152, 1158, 1159, 1160, 1161, 1205, 1213, 1317, 3169, 4031),
    # Out of disk or memory; too large a packet.
    PlatformError: (3, 1021, 1030, 1037, 1038, 1041, 1114, 1153),
}


def label(session: WarehouseSession, error: Exception) -> NorthstarError:
    if isinstance(error, OSError):
        return session.failure(SettingsError if isinstance(error, FileNotFoundError) else PassingError, str(error))
    code, reason = error.args if len(error.args) == 2 else (0, str(error))
    if code == _TIME_LIMIT:
        return session.timed_out()
    if code == _UNKNOWN_DATABASE and f"'{session.address.database}'" in reason:
        return session.failure(SettingsError, reason)
    if code in _CLIENT_ERRORS or isinstance(error, pymysql.InterfaceError):
        return session.failure(PassingError, reason or "the connection was lost")
    return session.failure(next((kind for kind, codes in _KINDS.items() if code in codes), SqlError), reason)
