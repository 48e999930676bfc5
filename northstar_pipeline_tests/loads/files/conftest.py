import pytest

from northstar_pipeline.loads.files.delimited import read_delimited
from northstar_pipeline.loads.files.layout import WantedTable
from northstar_pipeline.model.source_settings import ReadSettings
from northstar_pipeline_tests.support.lake import dataset, make_lake


class Reader:
    """Reads text as a load does, without publishing it."""

    def __init__(self, path, connection):
        self.path, self.connection = path, connection

    def read(self, text, position=None, **settings):
        self.path.write_bytes(text.encode() if isinstance(text, str) else text)
        reading = read_delimited(self.path, ReadSettings(**settings), self.connection, WantedTable(position))
        rows = [list(row) for row in self.connection.fetch(reading.sql).rows]
        assert len(rows) == reading.rows
        return reading, rows


@pytest.fixture(scope="module")
def reader(tmp_path_factory):
    root = tmp_path_factory.mktemp("reader")
    with make_lake(root).connect([], dataset("raw.t"), trusted=True) as connection:
        yield Reader(root / "t.csv", connection)
