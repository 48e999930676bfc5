"""The `[spark]` table of northstar.toml."""

import re
from fnmatch import fnmatchcase

from pydantic import Field, field_validator

from northstar_pipeline.model.names import LAKE, LAYERS_BY_WORD, DatasetName, Layer
from northstar_pipeline.model.secrets import holds_plain_secret
from northstar_pipeline.model.sections import Section

_SECRET_OPTION = re.compile(r"secret|password|token", re.IGNORECASE)


class SparkSettings(Section):
    """A Spark cluster that computes some tables."""

    master: str
    """The master's URL. `local[4]` needs no cluster."""
    datasets: tuple[str, ...] = ("*",)
    """Patterns for those tables, such as `processed.orders`, or `sales:results.*` for one project's."""
    wait_seconds: float = Field(default=120, gt=0)
    """How long a build waits for an executor or the master."""
    conf: dict[str, str | int | bool] = Field(default_factory=dict)
    """Spark's own options. Those that could change a query's meaning are refused."""
    scratch: str | None = None
    """The `s3://` folder for unpublished rows, if not under `lake.location`. A REST catalog needs it."""

    @field_validator("scratch")
    @classmethod
    def _on_s3(cls, scratch: str | None) -> str | None:
        if scratch is not None and not re.match(r"s3://[^/]|\$\{", scratch):
            raise ValueError("write it as s3://bucket/folder")
        return scratch

    @field_validator("datasets")
    @classmethod
    def _computed_layers(cls, patterns: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(map(_in_full, patterns))

    @field_validator("conf")
    @classmethod
    def _without_secrets(cls, conf: dict[str, str | int | bool]) -> dict[str, str | int | bool]:
        for option, value in conf.items():
            if not isinstance(value, str) or re.fullmatch(r"\$\{\w+\}", value):
                continue
            if _SECRET_OPTION.search(option.rpartition(".")[2]) or ".secret." in option or holds_plain_secret(value):
                raise ValueError(f"write the secret in {option} as a reference, such as ${{SPARK_SECRET}}")
        return conf

    def computes(self, name: DatasetName) -> bool:
        if name.warehouse != LAKE or name.layer is Layer.RAW:
            return False
        return any(fnmatchcase(f"{name.project}:{name.ref}", _in_full(pattern)) for pattern in self.datasets)


def _in_full(pattern: str) -> str:
    project, _, rest = pattern.strip().lower().rpartition(":")
    word, _, name = ("*.*" if rest == "*" else rest).partition(".")
    layer = LAYERS_BY_WORD.get(word, word)
    if not name or "." in name or layer not in (Layer.PROCESSED, Layer.RESULTS, "*"):
        raise ValueError(f"write {pattern!r} like processed.orders or results.*; Spark computes only those two layers")
    return f"{project or '*'}:{layer}.{name}"
