"""The lake with Spark as its engine. Its tables, staging and publication are the lake's own."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from northstar_pipeline.lake.failures import Budget, engine_errors
from northstar_pipeline.lake.lake import Lake
from northstar_pipeline.model.checks import Problem
from northstar_pipeline.model.datasets import Dataset, Published, Stamp
from northstar_pipeline.model.errors import SettingsError
from northstar_pipeline.model.inputs import Input
from northstar_pipeline.model.lake_settings import Limits
from northstar_pipeline.model.secrets import expand
from northstar_pipeline.model.spark_settings import SparkSettings
from northstar_pipeline.model.tables import Column
from northstar_pipeline.warehouses.spark.cluster import shared_cluster
from northstar_pipeline.warehouses.spark.connection import SparkConnection
from northstar_pipeline.warehouses.spark.exchange import SharedDisk, shared_bucket
from northstar_pipeline.warehouses.spark.planner import SparkPlanner


class SparkLake:
    """The lake, computed by Spark. `log` takes what Spark's driver prints."""

    dialect = "duckdb"

    def __init__(self, lake: Lake, settings: SparkSettings, limits: Limits, log: Path) -> None:
        self._lake = lake
        self._settings = settings
        self._limits = limits
        self._log = log

    @contextmanager
    def connect(self, inputs: Sequence[Input], building: Dataset | None = None) -> Iterator[SparkConnection]:
        # Whatever runs on Spark is part of a build or of its trial, on data that is too large for a query's limit.
        budget = Budget(self._limits.memory, self._limits.build_seconds, "build_seconds")
        run = partial(shared_cluster().run, settings=self._settings, budget=budget, log=self._log)
        with ExitStack() as closing:
            bucket = (
                closing.enter_context(shared_bucket(self._lake.io, self._scratch())) if self._lake.is_remote else None
            )
            local = closing.enter_context(
                self._lake.connect(inputs, building, readable=bucket.folder if bucket else None)
            )
            planner = SparkPlanner(closing.enter_context(self._lake.connect([])), self._lake.contents)
            with engine_errors(budget):
                planner.bind(inputs)
            yield SparkConnection(local, planner, budget, bucket or SharedDisk(local.scratch), run)

    def stored_columns(self, columns: Sequence[Column]) -> tuple[Column, ...]:
        return self._lake.stored_columns(columns)

    def check_rights(self, dataset: Dataset, inputs: Sequence[Input]) -> list[Problem]:
        return self._lake.check_rights(dataset, inputs)

    def publish_view(self, dataset: Dataset, sql: str, inputs: Sequence[Input], stamp: Stamp) -> Published:
        return self._lake.publish_view(dataset, sql, inputs, stamp)

    def recover(self, dataset: Dataset) -> Published | None:
        return self._lake.recover(dataset)

    def drop(self, dataset: Dataset) -> None:
        self._lake.drop(dataset)

    def _scratch(self) -> str:
        """The folder on S3 that takes what executors write, until it is published."""
        if (
            folder := expand(self._settings.scratch).rstrip("/")
            if self._settings.scratch
            else self._lake.remote_scratch()
        ):
            return folder
        raise SettingsError(
            "Spark needs a folder on S3 for rows that are not published yet, and a REST catalog offers none. "
            'Under [spark] in northstar.toml, set scratch = "s3://bucket/folder".'
        )
