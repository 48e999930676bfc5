"""The errors of DuckDB, pyiceberg and the stores, as Northstar's own."""

import errno
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import duckdb
from pyiceberg import exceptions as iceberg

from northstar_pipeline.model.errors import (
    NorthstarError,
    PassingError,
    PermissionDeniedError,
    PlatformError,
    SqlError,
)
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.model.secrets import redact

_DISK_FULL = "The disk that holds the lake is full. Free some space, or lower lake.history_size, and run again."
_NO_SPACE = ("No space left", "Disk quota exceeded", "File too large", "max_temp_directory_size", "disk is full")
_POSITION = re.compile(r"\s*\n\s*LINE \d+: .*", re.DOTALL)
_NOISE = re.compile(
    r"\s*(Stack Trace:|This error signals an assertion|Did you mean \"(pg_|sqlite_|duckdb_)).*", re.DOTALL
)
_KIND = re.compile(r"^(?P<kind>[A-Z][A-Za-z ]*) Error: ")
_LAKE_FILE = re.compile(r"-8000-8\w{3}-\w{12}\.parquet")


@dataclass(frozen=True)
class Budget:
    """The limits of one connection. `setting` is the name of its time limit."""

    memory: str
    seconds: float
    setting: str


@contextmanager
def engine_errors(budget: Budget) -> Iterator[None]:
    with storage_errors():
        try:
            yield
        except (duckdb.Error, OSError) as error:
            # Arrow hands DuckDB's errors on as OSErrors with the same text.
            if isinstance(error, OSError) and not _KIND.match(str(error)):
                raise
            raise _engine_error(str(error), budget) from error
        except RuntimeError as error:
            # This is how DuckDB reports Ctrl-C, which must stop the run and not count as a failed build.
            if str(error) == "Query interrupted":
                raise KeyboardInterrupt from error
            raise


def _engine_error(text: str, budget: Budget) -> NorthstarError:
    kind = found["kind"].lower() if (found := _KIND.match(text)) else ""
    message = redact(_KIND.sub("", _NOISE.sub("", _POSITION.sub("", text))).strip())
    if kind in ("io", "out of memory") and any(sign in message for sign in _NO_SPACE):
        return PlatformError(_DISK_FULL)
    if kind == "out of memory":
        return PlatformError(
            f"The query needs more than {budget.memory} of memory. Raise " + Remedy.LIMIT("memory") + "."
        )
    if kind == "interrupt":
        return PlatformError(
            f"The query was stopped after {budget.seconds:g} seconds. "
            "Make it cheaper, or raise " + Remedy.LIMIT(budget.setting) + "."
        )
    if kind == "permission":
        return SqlError("A query may read only datasets, such as processed.orders. To read a file, add it as a source.")
    if _LAKE_FILE.search(message):
        return PlatformError(f"A file of the lake is missing or damaged. Build its table again. The cause: {message}")
    if kind in ("io", "http"):
        return PlatformError(f"A file could not be read or written: {message}")
    if kind in ("internal", "fatal"):
        return PlatformError(f"DuckDB failed on this query: {message}")
    return SqlError(message)


@contextmanager
def storage_errors() -> Iterator[None]:
    try:
        yield
    except (iceberg.CommitFailedException, iceberg.TableAlreadyExistsError) as error:
        raise PassingError("Another writer changed the table during this build. Run again.") from error
    except (iceberg.UnauthorizedError, iceberg.ForbiddenError, iceberg.OAuthError) as error:
        raise PermissionDeniedError(_said("The Iceberg catalog refused access. Check lake.rest", error)) from error
    except (iceberg.ServerError, iceberg.ServiceUnavailableError, iceberg.CommitStateUnknownException) as error:
        raise PassingError(_said("The Iceberg catalog failed. Run again", error)) from error
    except (iceberg.RESTError, iceberg.NoSuchNamespaceError, iceberg.NoSuchTableError) as error:
        raise PlatformError(_said("The Iceberg catalog refused a request. Check lake.rest", error)) from error
    except (iceberg.ValidationError, EOFError) as error:
        raise PlatformError("A metadata file of the lake is damaged. Restore it, or drop the table.") from error
    except OSError as error:
        raise _os_error(error) from error
    except Exception as error:
        # Readers never import these libraries, and then none of their errors can occur.
        if (sql := sys.modules.get("sqlalchemy.exc")) and isinstance(error, sql.SQLAlchemyError):
            raise _catalog_error(getattr(error, "orig", error)) from error
        if (boto := sys.modules.get("botocore.exceptions")) and isinstance(error, boto.BotoCoreError):
            raise _os_error(ConnectionError(str(error))) from error
        raise


def _os_error(error: OSError) -> NorthstarError:
    if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return PlatformError(_DISK_FULL)
    if isinstance(error, PermissionError):
        return PermissionDeniedError(_said("The lake's storage refused access. Check the rights to it", error))
    if isinstance(error, FileNotFoundError):
        return PlatformError(_said("A file or bucket of the lake is missing. Check [lake], then run again", error))
    if isinstance(error, ConnectionError | TimeoutError) or type(error).__module__.startswith("requests"):
        return PassingError(_said("The lake cannot be reached. Check the addresses in [lake]", error))
    return PlatformError(_said("The lake's storage failed. Check it, then run again", error))


def _catalog_error(error: Exception) -> NorthstarError:
    if any(sign in str(error) for sign in _NO_SPACE):
        return PlatformError(_DISK_FULL)
    return PassingError(_said("The lake's catalog cannot be used. Check its database, then run again", error))


def _said(advice: str, error: BaseException) -> str:
    return redact(f"{advice}. The cause: {' '.join(str(error).split())}")
