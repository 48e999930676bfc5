"""What is refused before Spark starts, so these need no cluster."""

import re
from contextlib import nullcontext

import pytest

from northstar_pipeline.lake.failures import Budget
from northstar_pipeline.model.errors import SettingsError
from northstar_pipeline.model.names import DatasetName
from northstar_pipeline.model.spark_settings import SparkSettings
from northstar_pipeline.warehouses.spark.cluster import Cluster
from northstar_pipeline.warehouses.spark.jobs import SparkJob
from northstar_pipeline.warehouses.spark.options import require_encryption, spark_options
from northstar_pipeline.warehouses.spark.refusals import UntranslatableError
from northstar_pipeline.warehouses.spark.translation.vocabulary import refuse_unknown_parts
from northstar_pipeline_tests.support.spark import Engines

REFUSED = {
    "SELECT levenshtein(s, 'a') FROM raw.t": "the function levenshtein",
    "SELECT ln(n) FROM raw.t": "the function ln",
    "SELECT hash(s) = hash(n) FROM raw.t": "the function hash",
    "SELECT approx_count_distinct(s) FROM raw.t": "approx_count_distinct(VARCHAR)",
    "SELECT any_value(s) FROM raw.t": "any_value(VARCHAR)",
    "SELECT string_agg(s) FROM raw.t": "string_agg without an ORDER BY",
    "SELECT n FROM raw.t LIMIT 1": "LIMIT or OFFSET without ORDER BY",
    "SELECT n FROM (SELECT n FROM raw.t ORDER BY s) LIMIT 1": "without ORDER BY in the same SELECT",
    "SELECT n FROM raw.t ORDER BY s OFFSET 1": "OFFSET without LIMIT",
    "SELECT sum(n) OVER (GROUPS BETWEEN 1 PRECEDING AND 1 PRECEDING) FROM raw.t": "a GROUPS frame",
    "SELECT now() - INTERVAL '1 month 1 day'": "by months and smaller units",
    "SELECT regexp_matches(s, 'a{01}') FROM raw.t": "{01} in a regular expression",
    "SELECT median(n) OVER (ORDER BY s) FROM raw.t": "median over a window with ORDER BY",
    "SELECT row_number() OVER () FROM raw.t": "row_number over a window without ORDER BY",
    "SELECT DISTINCT ON (s) n FROM raw.t": "DISTINCT ON",
    "SELECT n FROM raw.t USING SAMPLE 1": "SAMPLE",
    "SELECT a.n FROM raw.t AS a ASOF JOIN raw.t AS b ON a.n >= b.n": "ASOF JOIN",
    "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 3) SELECT n FROM r": "RECURSIVE CTE",
    "SELECT s COLLATE NOCASE = 'a' FROM raw.t": "COLLATE",
    "SELECT regexp_matches(s, '(?i)a') FROM raw.t": "in a regular expression",
    "SELECT substr(s, -1) FROM raw.t": "substr from position -1",
    "SELECT strptime(s, '%U') FROM raw.t": "%U in this strptime",
    "SELECT now() AT TIME ZONE 'Europe/Paris'": "the time zone 'Europe/Paris'",
    "SELECT tags FROM raw.t": "the type INTEGER[]",
    "SELECT record IS NULL FROM raw.t": "the type STRUCT",
    "SELECT TIME '10:00'": "the type TIME",
    "SELECT * FROM range(3)": "the table function range",
}


@pytest.fixture(scope="module")
def connection(tmp_path_factory):
    engines = Engines(tmp_path_factory.mktemp("lake"), SparkSettings(master="local[1]"))
    engines.put("raw.t", "SELECT 1 AS n, 'a' AS s, [1] AS tags, {'a': 1} AS record")
    with engines.spark.connect(engines.inputs) as opened:
        yield opened


@pytest.mark.parametrize("sql", REFUSED)
def test_the_construct_is_named(connection, sql):
    with pytest.raises(UntranslatableError, match=re.escape(REFUSED[sql])):
        connection.describe(sql)


def test_a_column_that_is_not_read_may_have_any_type(connection):
    assert [column.name for column in connection.describe("SELECT n, s FROM raw.t")] == ["n", "s"]


def test_an_unknown_part_of_a_plan_is_not_overlooked():
    with pytest.raises(UntranslatableError, match="only_weekdays"):
        refuse_unknown_parts({"children": [{"type": "LOGICAL_FILTER", "only_weekdays": True}]})


def test_a_refused_query_is_not_created(chain):
    chain.configure('[spark]\nmaster = "local[1]"\ndatasets = ["results.near"]')
    sql = "SELECT levenshtein(region, 'N') AS distance FROM processed.sales"
    assert "the function levenshtein" in str(chain.create("results.near", sql, exits=1))
    assert "results.near" not in chain.statuses()


@pytest.mark.parametrize(
    ("pattern", "computed"),
    [
        ("*", ["processed.a", "results.a", "results.b"]),
        ("results.*", ["results.a", "results.b"]),
        ("silver.A", ["processed.a"]),
        ("sales:results.*", []),
    ],
)
def test_datasets_are_chosen_by_pattern(pattern, computed):
    settings = SparkSettings(master="local[1]", datasets=(pattern,))
    names = ("raw.a", "processed.a", "results.a", "results.b")
    assert [name for name in names if settings.computes(DatasetName.parse(name, "default"))] == computed


@pytest.mark.parametrize("option", ["spark.sql.ansi.enabled", "spark.sql.legacy.timeParserPolicy"])
def test_an_option_that_changes_meaning_is_refused(option):
    with pytest.raises(SettingsError, match=option):
        spark_options(SparkSettings(master="local[1]", conf={option: False}))


@pytest.mark.parametrize("more", [{}, {"spark.authenticate": True}, {"spark.network.crypto.enabled": True}])
def test_s3_keys_are_not_sent_to_other_machines_unencrypted(tmp_path, more):
    settings = SparkSettings(master="spark://127.0.0.1:1", conf={"spark.driver.bindAddress": "0.0.0.0"} | more)
    job = SparkJob("SELECT 1", (), (), "s3://bucket/folder", s3={"secret_key": "sesame"})
    with pytest.raises(SettingsError, match=r"unencrypted.*spark\.network\.crypto\.enabled"):
        Cluster().run(job, settings, Budget("1GiB", 1, "build_seconds"), tmp_path / "spark.log")
    assert not (tmp_path / "spark.log").exists()


@pytest.mark.parametrize(
    ("master", "on", "sends"),
    [
        ("spark://cluster.test:7077", [], False),
        ("spark://cluster.test:7077", ["spark.authenticate", "spark.network.crypto.enabled"], True),
        ("spark://cluster.test:7077", ["spark.ssl.rpc.enabled"], True),
        ("spark://localhost:7077", [], True),
        ("local[2]", [], True),
    ],
)
def test_s3_keys_are_sent_encrypted_or_on_this_machine(master, on, sends):
    options = spark_options(SparkSettings(master=master, conf=dict.fromkeys(on, True)))
    with nullcontext() if sends else pytest.raises(SettingsError):
        require_encryption(options)
