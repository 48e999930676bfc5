import gc
import os
import shutil

import pytest

from northstar_pipeline_tests.support.model_server import ModelServer
from northstar_pipeline_tests.support.seaweed import seaweed_server
from northstar_pipeline_tests.support.workspace import Scratch, sales

# The developer's own workspace and model must not leak into a test.
for name in [name for name in os.environ if name.startswith(("NORTHSTAR_", "OPENAI_", "DAGSTER_"))]:
    del os.environ[name]
# As in the command itself. At the default, the imported libraries are searched for garbage again and again.
gc.set_threshold(200_000)


@pytest.fixture
def ws(tmp_path):
    """An empty folder for a workspace."""
    return Scratch(tmp_path / "ws")


@pytest.fixture
def model(monkeypatch):
    """A scripted model. Ask for it before a web app, which reads the environment when it starts."""
    with ModelServer() as server:
        server.install(monkeypatch)
        yield server


@pytest.fixture(scope="module")
def seaweed():
    with seaweed_server() as server:
        yield server


@pytest.fixture(scope="session")
def built_chain(tmp_path_factory):
    scratch = Scratch(tmp_path_factory.mktemp("chain"))
    scratch.write("sales.csv", sales())
    scratch.write_sql("results.by_region", "SELECT region, sum(amount) AS revenue FROM processed.sales GROUP BY 1")
    scratch.write_sql("results.total", "SELECT sum(revenue) AS total FROM results.by_region")
    scratch.start("--apply")
    return scratch.root


@pytest.fixture
def chain(built_chain, tmp_path):
    """A copy of a built workspace: raw.sales, processed.sales, results.by_region and results.total."""
    return Scratch(shutil.copytree(built_chain, tmp_path / "chain"))
