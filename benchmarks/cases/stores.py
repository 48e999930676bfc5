"""Every kind of source and of warehouse. The servers are the tests' own, on loopback."""

import os
import shutil
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from benchmarks.processes import helper, measure, output_of, tell
from benchmarks.report import BESIDE_COPY, Row, Section, beside, beside_copy
from benchmarks.workspace import Workspace, expect
from northstar_pipeline_tests.support.warehouses import SITES

WAREHOUSES = tuple(SITES)
_MOST_SHEET_ROWS = 1_000_000
_BY_VEHICLE = "SELECT vehicle, sum(fare) AS fares FROM processed.trips GROUP BY vehicle"


@dataclass(frozen=True)
class _Source:
    """Where the table is written, and the URL that it is read from if that differs.

    `title` and `footer` are added to a file after its plain copy, which could not read them.
    """

    place: str
    url: str = ""
    title: str = ""
    footer: str = ""


@contextmanager
def _file(name: str, folder: Path, scheme: str = "", **edges: str) -> Iterator[_Source]:
    yield _Source(f"{scheme}{folder / name}", **edges)


@contextmanager
def _postgres(_: Path) -> Iterator[_Source]:
    with SITES["postgres"]() as site:
        site.execute(f"GRANT ALL ON SCHEMA public TO {site.account}")
        yield _Source(site.url)


@contextmanager
def _mysql(_: Path) -> Iterator[_Source]:
    with SITES["mysql"]() as site:
        yield _Source(f"{site.url}{site.mart}")


@contextmanager
def _api(folder: Path) -> Iterator[_Source]:
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield _Source(str(folder / "trips.json"), f"http://127.0.0.1:{server.server_port}/trips.json")
        server.shutdown()


SOURCES: dict[str, Callable[[Path], AbstractContextManager[_Source]]] = {
    **{kind: partial(_file, f"trips.{kind}") for kind in ("csv", "tsv", "csv.gz", "parquet", "json", "jsonl", "xlsx")},
    "nested": partial(_file, "nested.jsonl"),
    "title": partial(_file, "trips.csv", title="Trips on all lines\n\n"),
    "footer": partial(_file, "trips.csv", footer="\nSource: the operator's ticket machines\n"),
    **{kind: partial(_file, f"trips.{kind}", scheme=f"{kind}:///") for kind in ("sqlite", "duckdb")},
    "postgres": _postgres,
    "mysql": _mysql,
    "api": _api,
}


def sources(folder: Path, rows: int, kinds: Sequence[str]) -> Section:
    heading = ("Source", *BESIDE_COPY, "Nothing changed")
    figures = [_source(folder / kind, kind, min(rows, _MOST_SHEET_ROWS) if kind == "xlsx" else rows) for kind in kinds]
    return Section(f"A table of {rows:,} rows, loaded, cleaned and profiled", [heading, *figures])


def _source(folder: Path, kind: str, rows: int) -> Row:
    (folder / "data").mkdir(parents=True)
    workspace = Workspace(folder)
    with SOURCES[kind](folder / "data") as source:
        fares, url = output_of(helper("trips", "write", source.place, rows), folder).strip(), source.url or source.place
        plain = measure(helper("trips", "copy", url), folder)
        if source.title or source.footer:
            _add_edges(source)
        os.environ["BENCH_SOURCE"] = url
        setting = "${BENCH_SOURCE}" if "@" in url else url
        workspace.write("northstar.toml", f'[sources.trips]\nurl = "{setting}"\n')
        first, idle = workspace.run(), workspace.run()
    [table] = [d["name"] for d in workspace.ask("ls")["datasets"] if d["name"].startswith("processed.")]
    expect(f"total from {kind}", workspace.rows(f"SELECT count(*), sum(fare) FROM {table}"), [[str(rows), fares]])
    tell(f"{kind}: {first.seconds:.1f} s")
    shutil.rmtree(folder)
    return kind, *beside_copy(first, plain), f"{idle.seconds:.2f} s"


def _add_edges(source: _Source) -> None:
    path = Path(source.place)
    with (bare := path.rename(path.with_name("bare"))).open() as records, path.open("w") as file:
        file.write(source.title)
        shutil.copyfileobj(records, file)
        file.write(source.footer)
    bare.unlink()


def warehouses(folder: Path, rows: int, kinds: Sequence[str]) -> Section:
    heading = ("Warehouse", "Plain copy to Parquet", "Replicating", "Its own CREATE TABLE AS", "Building that result")
    figures = [_warehouse(folder / kind, kind, rows) for kind in kinds]
    return Section(f"A table of {rows:,} rows, delivered and summed", [heading, *figures])


def _warehouse(folder: Path, kind: str, rows: int) -> Row:
    folder.mkdir()
    workspace = Workspace(folder)
    fares = output_of(helper("trips", "write", "trips.csv", rows), folder).strip()
    plain = measure(helper("trips", "copy", "trips.csv"), folder).seconds
    workspace.run("trips.csv")
    with SITES[kind]() as site:
        os.environ["BENCH_WAREHOUSE"] = site.url
        workspace.measure("warehouse", "add", "w", "${BENCH_WAREHOUSE}")
        delivery = workspace.measure("replicate", "processed.trips", "--to", "w", "--yes")
        result = workspace.measure("create", "w.results.fares", "--sql", _BY_VEHICLE, "--yes")
        [[total]] = workspace.ask("query", "--warehouse", "w", "SELECT sum(fares) FROM results.fares")["rows"]
        engine = "ENGINE = MergeTree ORDER BY ()" if kind == "clickhouse" else ""
        started = time.perf_counter()
        site.execute(f"CREATE TABLE {site.mart}.plain {engine} AS {_BY_VEHICLE}")
        own = time.perf_counter() - started
    expect(f"total in {kind}", str(total), fares)
    tell(f"{kind}: {delivery.seconds:.1f} s")
    return kind, f"{plain:.2f} s", beside(delivery.seconds, plain), f"{own:.2f} s", beside(result.seconds, own)
