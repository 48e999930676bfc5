"""Opening a ClickHouse client under settings that change no value silently."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import clickhouse_connect
from clickhouse_connect.driver import Client

from northstar_pipeline.model.database_url import CONNECT_SECONDS, DatabaseUrl
from northstar_pipeline.model.errors import SettingsError
from northstar_pipeline.model.tls import is_local
from northstar_pipeline.warehouses.remote.session import Row

EXACT = {
    # Otherwise an outer join fills the missing side with 0 and '', and an early date becomes 1970.
    "join_use_nulls": "1",
    "date_time_overflow_behavior": "throw",
    "session_timezone": "UTC",
}
# An account's profile may ask for partial results when a limit is reached, or for cached ones.
_LIMITS = ("timeout", "read", "result", "group_by", "sort", "set", "join", "transfer", "distinct")
_WHOLE_RESULTS = {
    **{f"{limit}_overflow_mode": "throw" for limit in _LIMITS},
    **dict.fromkeys(("timeout_overflow_mode_leaf", "read_overflow_mode_leaf"), "throw"),
    **dict.fromkeys(("limit", "offset", "skip_unavailable_shards", "use_query_cache"), "0"),
}
# A replicated or shared table drops a block of rows that equals an earlier one. Newer servers read the second name.
_EVERY_ROW = {"insert_deduplicate": "0", "deduplicate_insert": "disable", "deduplicate_insert_select": "disable"}
# Cloud sends each request to any replica, which may otherwise lack the latest rows or comment.
_EVERY_REPLICA = {"select_sequential_consistency": "1", "alter_sync": "2"}


def connect(address: DatabaseUrl, seconds: float, writes: bool) -> Client:
    settings = EXACT | _WHOLE_RESULTS | {"max_execution_time": str(seconds), "print_pretty_type_names": "0"}
    settings |= {"async_insert": "0"} if writes else {"readonly": "2"}
    where = _embedded(address) if address.scheme == "chdb" else _server(address, seconds)
    client = clickhouse_connect.get_client(settings=settings, tz_mode="aware", **where)
    for name, value in ((_EVERY_ROW if writes else {}) | (_EVERY_REPLICA if is_cloud(client) else {})).items():
        if name in client.server_settings:
            client.set_client_setting(name, value)
    return client


def is_cloud(client: Client) -> bool:
    mode = client.server_settings.get("cloud_mode")
    return mode is not None and mode.value == "1"


def python_rows(block: Sequence[Sequence[Any]]) -> list[Row]:
    return list(zip(*map(_python_values, block), strict=True))


def _python_values(column: Sequence[Any]) -> Sequence[Any]:
    first = next((value for value in column if value is not None), None)
    if isinstance(first, datetime):
        return [value and value.astimezone(UTC) for value in column]
    if isinstance(first, timedelta):
        return [(datetime.min + value).time() if value is not None and value.days == 0 else value for value in column]
    return column


def _server(address: DatabaseUrl, seconds: float) -> dict[str, Any]:
    address.allow_options(("secure", "verify", "ca_cert"))
    expects_tls = not is_local(address.host) or address.port in (443, 8443) or "ca_cert" in address.options
    return {
        "host": address.host,
        "port": address.port,
        "username": address.user,
        "password": address.password or "",
        "database": address.database,
        "secure": address.flag("secure", expects_tls),
        "verify": address.flag("verify", True),
        "ca_cert": address.options.get("ca_cert"),
        "connect_timeout": CONNECT_SECONDS,
        "send_receive_timeout": int(seconds) + 2 * CONNECT_SECONDS,
        # A session takes one statement at a time, and would stay busy with a result that was left unread.
        "autogenerate_session_id": False,
    }


def _embedded(address: DatabaseUrl) -> dict[str, Any]:
    address.allow_options(("config-file",))
    if find_spec("chdb") is None:
        raise SettingsError(f"The embedded ClickHouse of {address.owner} is not installed. Run: pip install chdb")
    if address.host or not address.database:
        raise SettingsError(f"The URL of {address.owner} needs a folder's whole path, as in chdb:///srv/warehouse.")
    return {"interface": "chdb", "path": str(Path("/", address.database)), "chdb_options": address.options}
