"""A replica receives only the rows that changed, and then equals one that was delivered whole."""

import random
from collections import Counter

import pytest

from northstar_pipeline.model.datasets import Dataset, Kind
from northstar_pipeline.model.names import DatasetName, Ref
from northstar_pipeline.model.rules import AlertRule, RuleKind
from northstar_pipeline.warehouses.remote import replicas
from northstar_pipeline.workspace.workspace import Workspace
from northstar_pipeline_tests.support.bench import engines
from northstar_pipeline_tests.support.incremental import Site

ROWS = 'SELECT i AS "Id", nullif(i % 5, 0) / 3 AS share, nullif(i % 3, 0)::VARCHAR AS note FROM range({}, {}) AS t(i)'
# Few values each, so that rows repeat, and with texts that a careless comparison takes for equal.
VALUES = {
    "n": ("BIGINT", [1, 2]),
    "word": ("VARCHAR", ["a", "A", "a ", "á", "", "x" * 2000 + "1", "x" * 2000 + "2"]),
    "amount": ("DECIMAL(10,2)", ["1.10", "-1.10"]),
    "ratio": ("DOUBLE", [0.1, 0.30000000000000004]),
    "paid": ("BOOLEAN", ["true"]),
    "due": ("DATE", ["2025-01-01"]),
    "opens": ("TIME", ["09:30:00.000001"]),
    "seen": ("TIMESTAMPTZ", ["2025-01-01 10:00:00.000001+02"]),
    "code": ("UUID", ["123e4567-e89b-12d3-a456-426614174000"]),
    "content": ("BLOB", ["a", "A"]),
}


class Killed(BaseException):
    pass


@pytest.fixture
def site(remote, tmp_path, monkeypatch):
    monkeypatch.setenv("W_URL", remote.site.url)
    (tmp_path / "northstar.toml").write_text('[lake]\nincremental_rows = 0\n[warehouses.w]\nurl = "${W_URL}"\n')
    with Workspace(tmp_path) as workspace:
        yield Site(workspace)


def replicate(site, remote, rules=()):
    name, target = DatasetName.parse("w.raw.t"), remote.target("copy")
    site.catalog.datasets.add(Dataset(0, name, Kind.REPLICA, target=target, refs=(Ref("raw", "t"),), rules=rules))
    assert site.refresh("w.raw.t") == "whole"
    return target.sql(remote.dialect)


def held(remote, table):
    return Counter(map(repr, remote.site.execute(f"SELECT * FROM {table}")))


def test_only_changed_rows_are_sent(site, remote, monkeypatch):
    sent, batches = [], replicas.replica_batches
    monkeypatch.setattr(replicas, "replica_batches", lambda *given: (sent.append(len(b)) or b for b in batches(*given)))
    site.replace("raw.t", ROWS.format(0, 200))
    rule = AlertRule(RuleKind.CONDITION, condition="coalesce(share, 0) < 5", blocking=True)
    table = replicate(site, remote, rules=(rule,))

    def deliver():
        sent.clear()
        method = site.refresh("w.raw.t")
        assert Counter(remote.site.execute(f"SELECT * FROM {table}")) == Counter(site.rows("FROM raw.t"))
        return method, sum(sent)

    site.merge("raw.t", ROWS.format(200, 203), '"Id" IN (0, 15, 199)')
    assert deliver() == ("changes", 6)
    if remote.dialect == "postgres":
        assert remote.site.execute(f"SELECT count(*) FROM {table} GROUP BY xmin::text ORDER BY 1") == [(3,), (197,)]
    # It has fallen two publications behind.
    site.merge("raw.t", ROWS.format(198, 199))
    site.merge("raw.t", ROWS.format(198, 199))
    assert deliver() == ("changes", 2)
    assert site.catalog.publications.head(site["w.raw.t"]).change.added == 2
    # Two of three equal rows go.
    site.replace("raw.t", "SELECT DISTINCT * FROM raw.t")
    assert deliver() == ("changes", 2)
    assert site.catalog.publications.head(site["w.raw.t"]).change.removed == 2
    remote.site.execute(f"INSERT INTO {table} VALUES (-7, NULL, NULL)")
    site.merge("raw.t", ROWS.format(300, 301))
    assert deliver()[0] == "whole"
    before = held(remote, table)
    site.merge("raw.t", "SELECT 400::BIGINT AS \"Id\", 9::DOUBLE AS share, 'x' AS note")
    assert (site.refresh("w.raw.t"), held(remote, table), remote.leftovers()) == ("failed", before, [])


@pytest.mark.parametrize("has_key", [False, True])
def test_a_replica_built_from_changes_equals_one_built_whole(site, remote, has_key):
    chance, ids = random.Random(f"{remote.dialect} {has_key}"), iter(range(10**6))

    def cell(kind, values):
        value = chance.choice([None, *values, *values])
        return f"CAST({'NULL' if value is None else repr(str(value))} AS {kind})"

    def rows(count):
        drawn = [", ".join(cell(*column) for column in VALUES.values()) for _ in range(count)]
        listed = (f"({next(ids) if has_key else 0}::BIGINT, {row})" for row in chance.choices(drawn, k=count))
        return f"SELECT * FROM (VALUES {', '.join(listed)}) AS t(id, {', '.join(VALUES)})"

    site.replace("raw.t", rows(300))
    table = replicate(site, remote)
    for _ in range(3):
        for _ in range(chance.choice([1, 1, 2])):
            # This takes single copies of equal rows too, and changes a float alone.
            place = f"row_number() OVER (ORDER BY hash(t, {chance.random()}), t) % 97"
            changed = f"SELECT * REPLACE (if({place} = 1, 7, ratio) AS ratio) FROM raw.t AS t QUALIFY {place} <> 0"
            site.replace("raw.t", f"{changed} UNION ALL {rows(chance.randint(1, 4))}")
        assert site.refresh("w.raw.t") == "changes", site.report("w.raw.t").method_reason
        from_changes = held(remote, table)
        assert site.refresh("w.raw.t", force=True) == "whole"
        assert from_changes == held(remote, table)
    assert remote.leftovers() == []


@engines("postgres", "mysql")
def test_rows_that_have_only_floats_arrive_as_changes_and_leave_by_a_whole_delivery(site, remote):
    site.replace("raw.t", "SELECT i / 3 AS share FROM range(100) AS t(i)")
    table = replicate(site, remote)
    site.merge("raw.t", "SELECT 0.5::DOUBLE AS share")
    assert site.refresh("w.raw.t") == "changes"
    site.merge("raw.t", removed="share = 1")
    assert (site.refresh("w.raw.t"), held(remote, table).total()) == ("whole", 100)


def test_the_rows_and_the_stamp_agree_after_a_kill_at_any_write(site, remote, monkeypatch):
    site.replace("raw.t", ROWS.format(0, 200))
    table, warehouse = replicate(site, remote), site.workspace.remote("w")
    run, left = warehouse.engine.run, [-1]

    def dying(session, sql):
        """Run so many writes. After the last, no statement reaches the server, so nothing is tidied up."""
        if left[0] == 0:
            raise Killed
        rows = run(session, sql)
        left[0] -= not sql.startswith(("SELECT", "DESCRIBE", "SET", "SHOW"))
        if left[0] == 0:
            raise Killed
        return rows

    monkeypatch.setattr(warehouse.engine, "run", dying)
    old = held(remote, table), warehouse.stamp_at(site["w.raw.t"])
    site.merge("raw.t", ROWS.format(200, 203), '"Id" IN (0, 15)')
    for writes in range(1, 50):
        left[0] = writes
        with pytest.raises(Killed):
            site.refresh("w.raw.t")
        left[0] = -1
        found = held(remote, table), warehouse.stamp_at(site["w.raw.t"])
        if found != old:
            break
    assert (found[0].total(), found[1] == old[1]) == (201, False)
    site.refresh("w.raw.t")
    assert (site["w.raw.t"].stamp_id, remote.leftovers()) == (found[1], [])
    assert Counter(remote.site.execute(f"SELECT * FROM {table}")) == Counter(site.rows("FROM raw.t"))
