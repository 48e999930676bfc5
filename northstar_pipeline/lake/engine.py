"""Opening DuckDB: its limits, what it may touch, and using a database again."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar
from pathlib import Path

from duckdb import DuckDBPyConnection

from northstar_pipeline.lake.failures import Budget
from northstar_pipeline.model.lake_settings import Limits
from northstar_pipeline.model.sqltext import quote_text

Connector = Callable[[], AbstractContextManager[DuckDBPyConnection]]

# Set in a thread that works beside others. DuckDB's own threads would only add to the cost of its small queries.
ONE_CORE = ContextVar("one_core", default=False)

_BYTES_PER_THREAD = 200 * 2**20
_SPILL = "spill"
_EMPTY = "ATTACH ':memory:' AS empty; USE empty; DETACH memory; ATTACH ':memory:' AS memory; USE memory; DETACH empty"


class Engines:
    """Lends empty in-memory databases, each to one borrower at a time.

    Opening one costs as much as loading a small table, so one that was never confined is emptied and lent again.
    """

    def __init__(self, connector: Connector, limits: Limits) -> None:
        self._connector = connector
        self._limits = limits
        self._idle = defaultdict[bool, deque[tuple[DuckDBPyConnection, ExitStack]]](deque)

    @contextmanager
    def lend(self, scratch: Path, budget: Budget, *, reusable: bool) -> Iterator[DuckDBPyConnection]:
        database, opened = self._take() if reusable else self._open()
        with opened:
            # What a borrower registers or makes TEMP goes with its cursor.
            with database.cursor() as engine:
                engine.execute(
                    f"SET GLOBAL temp_directory = {quote_text(str(scratch / _SPILL))}; "
                    f"SET GLOBAL max_execution_time = {max(1, round(budget.seconds * 1000))}; "
                    "SET enable_progress_bar = false"
                )
                yield engine
            # DuckDB cannot be given another folder once it has spilled.
            if reusable and not (scratch / _SPILL).exists() and _has_only_memory(database):
                database.execute(_EMPTY)
                self._idle[ONE_CORE.get()].append((database, opened.pop_all()))

    def _take(self) -> tuple[DuckDBPyConnection, ExitStack]:
        try:
            return self._idle[ONE_CORE.get()].pop()
        except IndexError:
            return self._open()

    def _open(self) -> tuple[DuckDBPyConnection, ExitStack]:
        with ExitStack() as opened:
            database = opened.enter_context(self._connector())
            # Dagster's resource leaves its connection open when the block raises.
            opened.callback(database.close)
            _configure(database, self._limits)
            return database, opened.pop_all()


def _has_only_memory(database: DuckDBPyConnection) -> bool:
    return database.execute("SELECT count(*) FROM duckdb_databases() WHERE NOT internal").fetchall() == [(1,)]


def _configure(engine: DuckDBPyConnection, limits: Limits) -> None:
    settings = {
        "autoinstall_known_extensions": "false",
        "autoload_known_extensions": "false",
        "python_enable_replacements": "false",
        "TimeZone": "'UTC'",
        "Calendar": "'gregorian'",
        "memory_limit": quote_text(limits.memory),
        "preserve_insertion_order": "true",
        # It turns some averages into a sum over a count, which rounds twice and can move round(avg(x), 2) by a cent.
        "disabled_optimizers": "'aggregate_function_rewriter'",
        # It would fill the memory limit with what the operating system caches anyway.
        "enable_external_file_cache": "false",
        # A wide table's footers take longer to parse than most queries take to run.
        "parquet_metadata_cache": "true",
    }
    # Global, so that cursors have them too.
    statements = [f"SET GLOBAL {name} = {value}" for name, value in settings.items()]
    # More threads than the memory can feed would fail a query that fewer can run.
    affordable = 1 if ONE_CORE.get() else max(2, limits.memory_bytes // _BYTES_PER_THREAD)
    statements.append(f"SET threads = CAST(least(current_setting('threads'), {affordable}) AS BIGINT)")
    engine.execute("; ".join(statements))


def confine(engine: DuckDBPyConnection, paths: Iterable[str], folders: Iterable[str]) -> None:
    engine.execute(
        f"SET allowed_paths = {_list(paths)}; SET allowed_directories = {_list(folders)}; "
        "SET enable_external_access = false; SET lock_configuration = true"
    )


def _list(texts: Iterable[str]) -> str:
    return f"[{', '.join(map(quote_text, texts))}]"
