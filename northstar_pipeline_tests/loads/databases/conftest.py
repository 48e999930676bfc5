import sqlite3
import uuid
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from northstar_pipeline.loads.databases import source
from northstar_pipeline.loads.databases.table import ReadRequest
from northstar_pipeline.model.source_settings import SourceSettings
from northstar_pipeline_tests.support.servers import mysql_server, postgres_server


@dataclass
class Database:
    kind: str
    url: str
    run: callable
    scratch: Path

    def key(self, table):
        return f"public.{table}" if self.kind == "postgres" else table

    def names(self, url=None):
        return [table.name for table in source.table_keys(SourceSettings(url=url or self.url))]

    @contextmanager
    def extract(self, table, url=None, cursor=None):
        with (
            source.snapshot(SourceSettings(url=url or self.url)) as open_table,
            open_table(self.key(table)) as opened,
            opened.extract(ReadRequest(self.scratch, bool(cursor))) as found,
        ):
            yield found

    def read(self, table, **settings):
        with self.extract(table, **settings) as found:
            return found.batches.read_all()

    def url_for(self, account):
        parts = urlsplit(self.url)
        return parts._replace(netloc=f"{account}@{parts.netloc.rpartition('@')[2]}").geturl()


@pytest.fixture(scope="session")
def postgres_url():
    with postgres_server() as url:
        yield url


@pytest.fixture(scope="session")
def mysql_url():
    with mysql_server() as url:
        yield url


@pytest.fixture
def sqlite(tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as connection:
        yield Database("sqlite", f"sqlite:///{tmp_path / 'shop.db'}", connection.executescript, tmp_path / "scratch")


@pytest.fixture
def postgres(postgres_url, tmp_path):
    import psycopg

    name = f"source_{uuid.uuid4().hex}"
    url = urlsplit(postgres_url)._replace(path=f"/{name}").geturl()
    with psycopg.connect(postgres_url, autocommit=True) as server:
        server.execute(f"CREATE DATABASE {name}")
        with psycopg.connect(url, autocommit=True) as connection:
            yield Database("postgres", url, connection.execute, tmp_path / "scratch")
        server.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def mysql(mysql_url, tmp_path):
    import pymysql

    name, parts = f"source_{uuid.uuid4().hex}", urlsplit(mysql_url)
    login = {"host": parts.hostname, "port": parts.port, "user": parts.username, "password": parts.password or ""}
    with pymysql.connect(**login, autocommit=True, sql_mode="NO_ENGINE_SUBSTITUTION") as connection:

        def run(script):
            cursor = connection.cursor()
            for statement in script.split(";"):
                cursor.execute(statement)
            return cursor

        run(f"CREATE DATABASE {name}; USE {name}")
        yield Database("mysql", parts._replace(path=f"/{name}").geturl(), run, tmp_path / "scratch")
        run(f"DROP DATABASE {name}")


@pytest.fixture(params=["sqlite", *(pytest.param(kind, marks=pytest.mark.servers) for kind in ("postgres", "mysql"))])
def database(request):
    return request.getfixturevalue(request.param)
