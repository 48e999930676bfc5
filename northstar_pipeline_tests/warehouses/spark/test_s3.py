"""Spark's workers on a lake in a bucket. They share no folder with Northstar."""

from dataclasses import replace

import pytest

from northstar_pipeline.model.datasets import Stamp
from northstar_pipeline.model.errors import SettingsError
from northstar_pipeline.model.inputs import Input
from northstar_pipeline.model.lake_settings import LakeSettings, Limits, RestSettings
from northstar_pipeline.warehouses.spark.warehouse import SparkLake
from northstar_pipeline_tests.support.lake import as_listed_in, dataset, make_lake, merge, pinned, put, read
from northstar_pipeline_tests.support.spark import small_settings

pytestmark = pytest.mark.servers

ROWS = """
    SELECT range::INTEGER AS n, DATE '1969-11-20' + 20 * n AS day, n / 4 AS x, (n * 1.5)::DECIMAL(9,2) AS price,
        day::TIMESTAMP AS wall, day::TIMESTAMPTZ AS instant, 'é' || n AS "a.b c", n % 2 = 0 AS even, 'b'::BLOB AS bytes
    FROM range(6)"""


def spark_on(lake, cluster, tmp_path, **more):
    settings = small_settings(cluster.url, conf={"spark.executorEnv.AWS_EC2_METADATA_DISABLED": "true"}, **more)
    return SparkLake(lake, settings, Limits(), tmp_path / "spark.log")


def test_tables_are_read_written_held_and_rolled_back(seaweed, cluster, tmp_path):
    bucket = seaweed.bucket()
    lake = make_lake(tmp_path, LakeSettings(location=f"s3://{bucket}", s3=seaweed.settings))
    spark, target = spark_on(lake, cluster, tmp_path), dataset("processed.t")
    raw = merge(lake, put(lake, "raw.t", ROWS), "SELECT 5000000000 AS n, 'x' AS later", "SELECT 1 AS n", ["n"])
    with spark.connect([raw], target) as connection:
        staged = connection.stage("SELECT * FROM raw.t", partition_by="day")
        assert [file.partition for file in staged.contents.files] == [-2, -1, 0, 1, None]
        assert (staged.nulls["day"], staged.nulls["later"]) == (1, 5)
        first = Input(target.name.ref, replace(target, published=staged.publish(Stamp("first"))))
        assert list(tmp_path.rglob("*.parquet")) == []
        staged = connection.stage("SELECT n FROM raw.t WHERE n < 3")
        old, new = staged.rewritten
        compared = f"SELECT n FROM {old} WHERE n NOT IN (SELECT n FROM {new}) ORDER BY n DESC"
        assert connection.fetch(compared).rows == [(5000000000,), (5,), (4,), (3,)]
        held = pinned(first, staged.save("ab"))
    assert read(lake, first, "FROM processed.t ORDER BY n") == read(lake, raw)

    with spark.connect([held], target) as connection:
        assert connection.fetch("SELECT count(*) FROM processed.t").rows == [(2,)]
        keep = {first.dataset.published.snapshot_id}
        head = pinned(first, connection.restage(held.dataset.published).publish(Stamp("held"), keep))
        assert sorted(read(lake, head)) == [(0,), (2,)]
        back = connection.restage(first.dataset.published)
        assert connection.fetch(f"SELECT n FROM {back.relation} WHERE n < 0").rows == []
        assert read(lake, as_listed_in(head, first)) == read(lake, pinned(first, back.publish(Stamp("back"))))
    assert [
        key for key in seaweed.files.find(bucket) if "staged.files" in key and key.endswith((".parquet", ".json"))
    ] == []


def test_a_rest_catalog_needs_a_scratch_folder(seaweed, cluster, tmp_path):
    rest = RestSettings(url=seaweed.rest_url, prefix=seaweed.table_bucket())
    lake, target = make_lake(tmp_path, LakeSettings(rest=rest, s3=seaweed.settings)), dataset("results.t")
    raw = put(lake, "raw.t", "SELECT range AS n FROM range(600000)")
    with pytest.raises(SettingsError, match="set scratch"), spark_on(lake, cluster, tmp_path).connect([raw]):
        pass
    with spark_on(lake, cluster, tmp_path, scratch=f"s3://{seaweed.bucket()}/x").connect([raw], target) as connection:
        published = connection.stage("SELECT n * 2 AS n FROM raw.t").publish(Stamp("s"))
    table = Input(target.name.ref, replace(target, published=published))
    assert read(lake, table, "SELECT count(*), sum(n) FROM results.t") == [(600000, 600000 * 599999)]
