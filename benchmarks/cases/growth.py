"""How a first run's time grows with the number of tables, and of columns."""

from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path

from benchmarks.contenders import Floor
from benchmarks.processes import Cost, helper, measure, tell, typical
from benchmarks.report import BESIDE_COPY, Row, Section, Target, beside_copy
from benchmarks.shop import Shop
from benchmarks.workspace import Workspace, expect

_TABLE_ROWS = 100
_WIDE_ROWS = 50_000
_SYLLABLES = ("ba", "de", "fi", "go", "ku", "la", "me", "ni", "po", "ru")
# Each kind of untidy cell, by the type that it must end in.
_CELLS: dict[str, Callable[[int], str]] = {
    "BIGINT": lambda n: str(n * 7 % 97),
    "DECIMAL(18,2)": lambda n: f'"1,{n % 1000:03}.50"',
    "DATE": lambda n: f"{n % 28 + 1:02}/03/2025",
    "VARCHAR": lambda n: (" north", "south ", "east")[n % 3],
    "BOOLEAN": lambda n: ("yes", "no", "n/a")[n % 3],
}
_LARGEST_RISE = 1.5


def in_tables(folder: Path, most: int) -> Section:
    costs = {count: _load_tables(Workspace(folder / str(count)), count) for count in (most // 10, most)}
    title = f"Many tables of {_TABLE_ROWS} rows, relationship discovery included"
    return Section(title, _figures(costs), [_rise("table", costs, most // 10, most)])


def small_tables(folder: Path, count: int, orders: int) -> Section:
    floor = Floor(folder / "floor", Shop.write(folder / "data", orders).folder).first_run()
    cost = _load_tables(Workspace(folder / "tables"), count)
    target = Target.at_most(f"{count} tables", cost.seconds / floor.seconds, 4.5, f"× the floor at {orders:,} orders")
    return Section(f"Small tables of {_TABLE_ROWS} rows", _figures({count: cost}), [target])


def in_columns(folder: Path, most: int, rounds: int) -> Section:
    sizes = (most // 10, most // 2, most)
    files = {count: _write_columns(folder / str(count), count) for count in sizes}
    copies = {count: measure(helper("trips", "copy", file), folder) for count, file in files.items()}
    runs = [{n: _load_columns(Workspace(folder / f"{n}-{turn}"), files[n], n) for n in sizes} for turn in range(rounds)]
    costs = {count: typical(run[count] for run in runs) for count in sizes}
    few, some, _ = sizes
    # Start-up is most of a narrow table's time, and would hide a bend, so the two slopes are compared.
    early = (costs[some].cpu_seconds - costs[few].cpu_seconds) / (some - few)
    late = (costs[most].cpu_seconds - costs[some].cpu_seconds) / (most - some)
    bend = Target(
        f"CPU time per further column, {some:,} to {most:,}",
        f"{1000 * late:.1f} ms, against {1000 * early:.1f} ms from {few:,} to {some:,}",
        f"at most {_LARGEST_RISE} × that",
        late <= _LARGEST_RISE * early,
    )
    title = f"A wide table of {_WIDE_ROWS:,} rows, median of {rounds}"
    figures = [("Columns", *BESIDE_COPY), *((f"{n:,}", *beside_copy(costs[n], copies[n])) for n in sizes)]
    return Section(title, figures, [_rise("column", costs, few, most), bend])


def _load_tables(workspace: Workspace, count: int) -> Cost:
    """The tables form a tree. Their ids have gaps, so that each relationship has to be counted."""
    parents = {_table_name(number): _table_name(number // 2) for number in range(1, count + 1)}
    cells = [_CELLS[type_] for type_ in ("DATE", "DECIMAL(18,2)", "VARCHAR")]
    for name, parent in parents.items():
        rows = (
            ",".join([str(3 * row), str(3 * (row % 40 + 1)), *(cell(row) for cell in cells)])
            for row in range(1, _TABLE_ROWS + 1)
        )
        link = f"{parent} ID" if parent in parents else "Quantity"
        workspace.write(f"data/{name}.csv", "\n".join([f"ID,{link},Day,Amount,Region", *rows, ""]))
    cost = workspace.run("data")
    tell(f"{count:,} tables: {cost.seconds:.1f} s")
    links = {(link["table"], link["parent"]) for link in workspace.ask("relationships")["relationships"]}
    true = {(f"processed.{name}", f"processed.{parent}") for name, parent in parents.items() if parent in parents}
    expect("set of relationships missed or made up", links ^ true, set())
    total = sum(100_050 + 100 * row for row in range(1, _TABLE_ROWS + 1))
    sql = f"SELECT CAST(100 * sum(amount) AS BIGINT) FROM processed.{_table_name(count)}"
    expect("total", workspace.rows(sql), [[str(total)]])
    return cost


def _table_name(number: int) -> str:
    return "".join(_SYLLABLES[int(digit)] for digit in f"{number:04}")


def _types(count: int) -> list[str]:
    return list(islice(cycle(_CELLS), count))


def _write_columns(folder: Path, count: int) -> Path:
    cells = {type_: list(map(cell, range(_WIDE_ROWS + count))) for type_, cell in _CELLS.items()}
    columns = [islice(cells[type_], place, place + _WIDE_ROWS) for place, type_ in enumerate(_types(count))]
    folder.mkdir()
    with (path := folder / "wide.csv").open("w") as file:
        file.write(",".join(f"Field {place}" for place in range(count)) + "\n")
        file.writelines(",".join(row) + "\n" for row in zip(*columns, strict=True))
    return path


def _load_columns(workspace: Workspace, file: Path, count: int) -> Cost:
    workspace.root.mkdir()
    cost = workspace.run(file)
    tell(f"{count:,} columns: {cost.seconds:.1f} s")
    shown = workspace.ask("show", "processed.wide")
    found = shown["rows"], [column["type"] for column in shown["columns"]]
    expect("rows and types", found, (_WIDE_ROWS, _types(count)))
    return cost


def _figures(costs: dict[int, Cost]) -> list[Row]:
    return [
        ("Tables", "First run", "Per table", "Peak memory"),
        *(
            (f"{n:,}", f"{cost.seconds:.1f} s", f"{1000 * cost.seconds / n:.1f} ms", f"{cost.peak_mib:,.0f} MiB")
            for n, cost in costs.items()
        ),
    ]


def _rise(unit: str, costs: dict[int, Cost], few: int, many: int) -> Target:
    rise = (costs[many].seconds / many) / (costs[few].seconds / few)
    return Target.at_most(f"Time per {unit} at {many:,}", rise, _LARGEST_RISE, f"× that at {few:,}")
