"""Tables in a real lake, with their profiles."""

from contextlib import contextmanager

from northstar_pipeline.model.inputs import Input
from northstar_pipeline.profiling.facts import TableFacts
from northstar_pipeline.profiling.profile import profile
from northstar_pipeline.profiling.relationships import find_relationships
from northstar_pipeline_tests.support.lake import dataset, make_lake, put


class Recording:
    """A connection that keeps the queries that it runs."""

    def __init__(self, connection, queries):
        self.dialect, self._connection, self._queries = connection.dialect, connection, queries

    def fetch(self, sql, limit=None):
        self._queries.append(sql)
        return self._connection.fetch(sql, limit)


class Profiled:
    def __init__(self, folder):
        self.lake = make_lake(folder)
        self.inputs = {}
        self.facts = {}
        self.queries = []

    def put(self, name, sql):
        table = put(self.lake, name, sql)
        self.inputs[table.dataset.id] = table
        return table

    def add(self, name, sql):
        self._profile([self.put(f"processed.{name}", sql)])
        return self.facts[name].profile

    def add_views(self, queries):
        """Many tables at once, without the cost of writing them."""
        datasets = {dataset(f"processed.{name}"): sql for name, sql in queries.items()}
        views = [Input(view.name.ref, view, sql) for view, sql in datasets.items()]
        self.inputs |= {view.dataset.id: view for view in views}
        self._profile(views)

    def _profile(self, tables):
        with self.lake.connect(tables) as connection:
            for table in tables:
                relation = table.ref.sql()
                [(rows,)] = connection.fetch(f"SELECT count(*) FROM {relation}").rows
                columns = connection.describe(f"SELECT * FROM {relation}")
                found = profile(Recording(connection, self.queries), relation, columns, rows)
                self.facts[table.ref.name] = TableFacts(table.dataset.id, table.ref.name, found)

    @contextmanager
    def connect(self, ids):
        with self.lake.connect([self.inputs[table] for table in ids]) as connection:
            yield Recording(connection, self.queries)

    def relationships(self, changed=None, declared=()):
        ids = [self.facts[name].id for name in (self.facts if changed is None else changed)]
        return find_relationships(list(self.facts.values()), ids, declared, self.connect)

    def links(self, changed=None, declared=()):
        """Each relationship by its description, such as `orders.customer_id -> customers.id`."""
        return {self.describe(found.link): found for found in self.relationships(changed, declared)}

    def describe(self, link):
        table, parent = (self.inputs[side].ref.name for side in (link.table, link.parent))
        return f"{table}.{'+'.join(link.columns)} -> {parent}.{'+'.join(link.parent_columns)}"
