"""A source folder and a real lake, with loads run the way that a build runs them."""

import uuid
from dataclasses import replace

from northstar_pipeline.loads.discovery import list_tables
from northstar_pipeline.loads.stage import stage_load
from northstar_pipeline.loads.target import Loaded
from northstar_pipeline.model.datasets import Stamp
from northstar_pipeline.model.inputs import Input
from northstar_pipeline.model.source_settings import SourceSettings
from northstar_pipeline_tests.support.lake import dataset, make_lake


class Loader:
    def __init__(self, root):
        self.root = root
        self.data = root / "data"
        self.data.mkdir(parents=True, exist_ok=True)
        self.lake = make_lake(root)
        self.datasets = {}
        self.configure()

    def configure(self, **settings):
        self.source = SourceSettings(**{"url": "data", **settings})

    def write(self, name, content):
        path = self.data / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def tables(self):
        """Each listed table's name, by key."""
        known = {key: self.state(key) for key in self.datasets}
        return {table.key: table.name for table in list_tables(self.source, self.root, known).tables}

    def load(self, key, killed=False, **options):
        """Whether there was anything to publish. A load that is `killed` ends just before it would."""
        target = self.datasets.get(key) or replace(dataset(f"raw.t{len(self.datasets)}"), source_key=key)
        with self.lake.connect([], target, trusted=True) as connection:
            loaded = stage_load(connection, self.source, self.root, target, **options)
            if killed:
                return isinstance(loaded, Loaded)
            if isinstance(loaded, Loaded):
                published = loaded.staged.publish(Stamp(uuid.uuid4().hex, load=loaded.state))
            else:
                published = replace(target.published, stamp=replace(target.published.stamp, load=loaded))
            self.datasets[key] = replace(target, published=published)
        return isinstance(loaded, Loaded)

    def answer(self, question, choice):
        self.source = self.source.model_copy(update={"answers": {**self.source.answers, question: choice}})

    def rows(self, key):
        return sorted(map(tuple, self.table(key)[1]), key=repr)

    def files(self, key):
        return {file.path for file in self.lake.contents(self.datasets[key]).files}

    def state(self, key):
        return self.datasets[key].published.stamp.load

    def query(self, key, sql):
        """`sql` names the table as {}. A trusted connection is quicker, since its database is used again."""
        target = self.datasets[key]
        with self.lake.connect([Input(target.name.ref, target)], trusted=True) as connection:
            return connection.fetch(sql.format(target.name.ref.sql())).rows

    def table(self, key):
        """The names and rows of the source's own columns."""
        columns = self.datasets[key].columns
        own = [index for index, column in enumerate(columns) if not column.is_bookkeeping]
        return [columns[i].name for i in own], [[row[i] for i in own] for row in self.query(key, "FROM {}")]

    def read(self, name, content, **settings):
        self.write(name, content)
        self.configure(**settings)
        self.load(name)
        return self.table(name)
