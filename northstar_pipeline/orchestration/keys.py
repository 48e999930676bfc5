"""A dataset's names in Dagster."""

import zlib

from dagster import AssetKey

from northstar_pipeline.model.datasets import Dataset
from northstar_pipeline.model.names import DEFAULT_PROJECT, LAKE

# The job of a run that the command, the web app or MCP builds in its own process.
COMMAND_JOB = "northstar_run"
RESOURCE_KEY = "northstar"
# The output of an op that stands for its table. Its other outputs are checks.
DATA_OUTPUT = "data"


def asset_key(dataset: Dataset) -> AssetKey:
    name = dataset.name
    place = [] if (name.project, name.warehouse) == (DEFAULT_PROJECT, LAKE) else [name.project, name.warehouse]
    return AssetKey([*place, name.layer.value, name.name])


def op_name(dataset: Dataset) -> str:
    """The name of the dataset's op. Dagster allows only ASCII here, so the id makes it unique."""
    return f"{dataset.name.layer}_{_ascii(dataset.name.name)}_{dataset.id}"


def source_tag(source: str) -> str:
    """A source's part in the names of its job and schedule. Where letters are lost, a checksum keeps it unique."""
    return source if _ascii(source) == source else f"{_ascii(source)}_{zlib.crc32(source.encode()):08x}"


def _ascii(name: str) -> str:
    return "".join(letter for letter in name if letter.isascii() and (letter.isalnum() or letter == "_"))[:60]
