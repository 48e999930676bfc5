"""python trips.py write PLACE ROWS, or copy PLACE: a table of trips in a file or at a URL.

`write` prints the sum of its fares. `copy` is the baseline: the plainest way from there into a Parquet file.
"""

import sys
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import duckdb

TRIPS = """
SELECT
    i AS trip_id,
    'Stop ' || hash(i, 1) % 5000 AS origin,
    ['bus', 'tram', 'ferry'][1 + CAST(hash(i, 2) % 3 AS INTEGER)] AS vehicle,
    CAST(DATE '2021-01-01' + CAST(hash(i, 3) % 1000 AS INTEGER) AS VARCHAR) AS day,
    CAST(hash(i, 4) % 40 AS INTEGER) AS riders,
    CAST(100 + hash(i, 5) % 9000 AS INTEGER) AS fare
FROM range(1, {} + 1) AS numbers(i)
"""
NESTED = """
SELECT trip_id, day, fare, {{stop: origin, place: {{north: fare / 128, east: riders / 8}}}} AS origin, [vehicle] AS legs
FROM ({})
"""
COLUMNS = "trip_id BIGINT PRIMARY KEY, origin TEXT, vehicle TEXT, day DATE, riders INTEGER, fare INTEGER"
OPTIONS = {".tsv": "(DELIMITER '\t')", ".json": "(ARRAY true)", ".jsonl": "(FORMAT json)"}
DRIVERS = {"sqlite": "sqlite", "postgresql": "postgresql+psycopg", "mysql": "mysql+pymysql"}


def database(place):
    from sqlalchemy import create_engine

    scheme, rest = place.split(":", 1)
    return create_engine(f"{DRIVERS[scheme]}:{rest}").begin()


def write(place, rows):
    trips, path = TRIPS.format(int(rows)), Path(place.removeprefix("duckdb:///"))
    if path.suffix == ".duckdb":
        duckdb.connect(path).execute(f"CREATE TABLE trips AS {trips}").close()
    elif "://" in place:
        with database(place) as connection:
            connection.exec_driver_sql(f"CREATE TABLE trips ({COLUMNS})")
            marks = ", ".join(["?" if place.startswith("sqlite") else "%s"] * 6)
            result = duckdb.execute(trips)
            while batch := result.fetchmany(50_000):
                connection.exec_driver_sql(f"INSERT INTO trips VALUES ({marks})", batch)
    elif path.suffix == ".xlsx":
        duckdb.sql(trips).pl().write_excel(path, worksheet="trips")
    else:
        shaped = NESTED.format(trips) if path.stem == "nested" else trips
        duckdb.execute(f"COPY ({shaped}) TO '{path}' {OPTIONS.get(path.suffix, '')}")
    print(duckdb.execute(f"SELECT sum(fare) FROM ({trips})").fetchall()[0][0])


def copy(place):
    if place.startswith("http"):
        with build_opener(ProxyHandler({})).open(place) as reply:
            Path(place := "fetched.json").write_bytes(reply.read())
    if place.endswith(".duckdb"):
        duckdb.connect(place.removeprefix("duckdb:///")).execute("COPY trips TO 'copy.parquet'")
    elif "://" in place:
        import polars as pl

        with database(place) as connection:
            pl.read_database("SELECT * FROM trips", connection).write_parquet("copy.parquet")
    elif place.endswith(".xlsx"):
        import polars as pl
        from python_calamine import load_workbook

        names, *rows = load_workbook(place).get_sheet_by_index(0).to_python()
        pl.DataFrame(rows, names, orient="row").write_parquet("copy.parquet")
    else:
        duckdb.execute(f"COPY (FROM '{place}') TO 'copy.parquet'")


if __name__ == "__main__":
    {"write": write, "copy": copy}[sys.argv[1]](*sys.argv[2:])
