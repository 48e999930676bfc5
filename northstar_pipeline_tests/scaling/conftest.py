import uuid

import pytest
import tomlkit

from northstar_pipeline_tests.support.seaweed import seaweed_server
from northstar_pipeline_tests.support.servers import connect_postgres, postgres_server


@pytest.fixture(scope="package")
def postgres():
    with postgres_server() as url:
        yield url


@pytest.fixture(scope="package")
def seaweed():
    with seaweed_server() as server:
        yield server


@pytest.fixture
def database(postgres, monkeypatch):
    """The URL of an empty database, which settings name as ${TEST_CATALOG}."""
    name = f"catalog_{uuid.uuid4().hex[:8]}"
    with connect_postgres(postgres) as connection:
        connection.execute(f"CREATE DATABASE {name}")
    url = f"{postgres.rpartition('/')[0]}/{name}"
    monkeypatch.setenv("TEST_CATALOG", url)
    return url


@pytest.fixture
def lake_toml(seaweed):
    """Gives the settings of a new lake on S3, in a REST catalog or without one."""

    def settings(*, rest):
        if rest:
            place = {"rest": {"url": seaweed.rest_url, "prefix": seaweed.table_bucket()}}
        else:
            place = {"location": f"s3://{seaweed.bucket()}/lake"}
        return tomlkit.dumps({"lake": {**place, "s3": seaweed.settings.model_dump(exclude_none=True)}})

    return settings
