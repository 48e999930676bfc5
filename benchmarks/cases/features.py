"""Reading, history, plans and export on the shop, through each interface that has them."""

import asyncio
import signal
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from benchmarks.contenders import Floor, Northstar
from benchmarks.processes import BenchmarkError, measure, output_of
from benchmarks.report import Section, beside
from benchmarks.shop import Shop
from benchmarks.workspace import COMMAND, Workspace

_ORDERS, _ALL = "processed.orders", "SELECT * FROM processed.orders"
_SUM = "SELECT channel, sum(amount) AS revenue FROM processed.orders GROUP BY 1"
_FILE = "'processed_orders.parquet'"
_PLAIN_SUM = _SUM.replace(_ORDERS, _FILE)
_PYTHON = """
import time, northstar_pipeline
lake = northstar_pipeline.connect()
for _ in range(2):
    started = time.perf_counter()
    {}
print(time.perf_counter() - started)
"""


@dataclass(frozen=True)
class _Feature:
    """`baseline` is a statement for bare DuckDB, on the floor's files."""

    baseline: str
    command: Sequence[str] = ()
    page: str = ""
    tool: tuple[str, dict[str, Any]] | None = None
    python: str = ""


def _export(extension: str, options: str = "") -> _Feature:
    command = ("query", _ALL, "--output", f"out.{extension}")
    page = f"/datasets/{_ORDERS}/rows.{extension}"
    return _Feature(f"COPY (FROM {_FILE}) TO 'out.{extension}' {options}", command, page)


FEATURES = {
    "ls": _Feature("SELECT 1", ["ls"], "/", ("list_datasets", {}), "lake.datasets()"),
    "show": _Feature(
        f"FROM {_FILE} LIMIT 50", ["show", _ORDERS], f"/datasets/{_ORDERS}", ("describe_dataset", {"name": _ORDERS})
    ),
    "query": _Feature(
        _PLAIN_SUM, ["query", _SUM], f"/query?sql={quote(_SUM)}", ("query", {"sql": _SUM}), f"lake.query({_SUM!r})"
    ),
    "as-of": _Feature(
        _PLAIN_SUM,
        ["query", _SUM, "--as-of", "first"],
        f"/query?sql={quote(_SUM)}&as_of=first",
        ("query", {"sql": _SUM, "as_of": "first"}),
        f"lake.query({_SUM!r}, as_of='first')",
    ),
    "history": _Feature(
        "SELECT 1", ["history", _ORDERS], f"/datasets/{_ORDERS}/history", ("history", {"name": _ORDERS})
    ),
    "diff": _Feature(
        f"FROM {_FILE} EXCEPT ALL FROM {_FILE} WHERE order_id > 1",
        ["diff", _ORDERS],
        f"/datasets/{_ORDERS}/changes",
        ("diff", {"name": _ORDERS}),
    ),
    "plan": _Feature(
        f"COPY ({_PLAIN_SUM}) TO 'out.parquet'",
        ["create", "results.by_channel", "--sql", _SUM, "--dry-run"],
        tool=("plan_create", {"name": "results.channels", "sql": _SUM}),
    ),
    "all-rows": _Feature(
        f"COPY (FROM {_FILE}) TO 'out.json'", ["query", _ALL, "--json"], python=f"lake.query({_ALL!r})"
    ),
    "export-csv": _export("csv"),
    "export-jsonl": _export("jsonl", "(FORMAT json)"),
    "export-parquet": _export("parquet"),
    # A sheet holds about a million rows, and DuckDB writes no workbook without an extension.
    "export-xlsx": _Feature(
        f"COPY (FROM {_FILE} LIMIT 100000) TO 'out.csv'", ["query", f"{_ALL} LIMIT 100000", "--output", "out.xlsx"]
    ),
}


def each_way(folder: Path, orders: int, names: Sequence[str]) -> Section:
    shop = Shop.write(folder / "data", orders)
    floor, northstar = Floor(folder / "floor", shop.folder), Northstar(folder / "northstar", shop.folder)
    workspace, features = northstar.workspace, [FEATURES[name] for name in names]
    floor.first_run()
    northstar.first_run()
    workspace.measure("tag", "add", "first")
    shop = shop.add_orders(orders // 1000)
    northstar.refresh()
    bare = [
        measure([sys.executable, "-c", f"import duckdb; duckdb.execute({f.baseline!r}).fetchall()"], floor.folder)
        for f in features
    ]
    commands = [workspace.measure(*feature.command) for feature in features]
    python = [_in_python(workspace, feature.python) if feature.python else None for feature in features]
    tools = asyncio.run(_over_mcp(workspace, features))
    pages, delay = _served(workspace, features, shop)
    figures = [
        (
            name,
            f"{plain.seconds:.2f} s",
            beside(own.seconds, plain.seconds),
            f"{own.peak_mib:,.0f} MiB",
            *map(_time, rest),
        )
        for name, plain, own, *rest in zip(names, bare, commands, pages, tools, python, strict=True)
    ]
    heading = ("Feature", "Bare DuckDB", "Command", "Its peak memory", "Web app", "MCP", "Python")
    shown = ("An added row shows under `serve`", "", "", "", _time(delay), "", "")
    return Section(f"Features, on the shop with {orders:,} orders", [heading, *figures, shown])


def _time(seconds: float | None) -> str:
    return "" if seconds is None else f"{seconds:.2f} s"


def _seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def _in_python(workspace: Workspace, call: str) -> float:
    return float(output_of([sys.executable, "-c", _PYTHON.format(call)], workspace.root))


async def _over_mcp(workspace: Workspace, features: Sequence[_Feature]) -> list[float | None]:
    from mcp import Client, StdioServerParameters

    async def call(name: str, arguments: dict[str, Any]) -> float:
        started = time.perf_counter()
        if (answer := await client.call_tool(name, arguments)).is_error:
            raise BenchmarkError(f"The tool {name} failed: {answer.content}")
        return time.perf_counter() - started

    async with Client(StdioServerParameters(command=str(COMMAND), args=["-C", str(workspace.root), "mcp"])) as client:
        await call("query", {"sql": f"{_ALL} LIMIT 1"})
        return [await call(*feature.tool) if feature.tool else None for feature in features]


def _served(workspace: Workspace, features: Sequence[_Feature], shop: Shop) -> tuple[list[float | None], float]:
    """The time of each page, and the time until one more order shows."""
    from northstar_pipeline_tests.support.served import serving
    from northstar_pipeline_tests.support.servers import free_port

    def fetch(path: str) -> bytes:
        with served.browser.open(f"http://127.0.0.1:{port}{path}") as reply:
            body: bytes = reply.read()
            return body

    port, count = free_port(), quote("SELECT 'n=' || sum(orders) FROM results.revenue_by_month")
    with serving(workspace, "serve", "--port", port, "--dagster-port", free_port()) as served:
        served.sign_in().eventually(served.assets)
        fetch(f"/query?sql={count}")
        pages = [_seconds(partial(fetch, feature.page)) if feature.page else None for feature in features]
        wanted = f"n={shop.add_orders(1).orders}".encode()
        delay = _seconds(partial(served.eventually, lambda: wanted in fetch(f"/query?sql={count}")))
        served.stop(signal.SIGTERM)
    return pages, delay
