"""The `[lake]` and `[limits]` tables of northstar.toml."""

import re
from functools import cache
from typing import Self

from pydantic import ByteSize, Field, TypeAdapter, field_validator, model_validator

from northstar_pipeline.model.secrets import holds_plain_secret
from northstar_pipeline.model.sections import Section


def _from_environment(secret: str | None) -> str | None:
    if secret is not None and not re.fullmatch(r"\$\{\w+\}", secret):
        raise ValueError("write this secret as a reference to an environment variable, such as ${LAKE_SECRET}")
    return secret


def _with_unit(size: str) -> str:
    if not re.fullmatch(r"\d+(\.\d+)? ?[KMGT]i?B", size, re.IGNORECASE):
        raise ValueError("write an amount with its unit, such as 512MiB or 4GiB")
    return size


@cache
def _in_bytes(size: str) -> int:
    return int(TypeAdapter(ByteSize).validate_python(size))


class S3Settings(Section):
    """What is left out comes from the usual AWS environment variables and files."""

    endpoint: str | None = None
    """The service's address, if it is not AWS."""
    region: str | None = None
    """The bucket's region."""
    access_key_id: str | None = None
    """The key's id."""
    secret_access_key: str | None = None
    """The key's secret."""
    session_token: str | None = None
    """The token of a temporary key."""

    _secrets = field_validator("secret_access_key", "session_token")(_from_environment)


class RestSettings(Section):
    """An Iceberg REST catalog."""

    url: str
    """Its address."""
    warehouse: str | None = None
    """The warehouse to ask it for."""
    prefix: str | None = None
    """The prefix of its paths, if it wants one."""
    token: str | None = None
    """A bearer token."""
    credential: str | None = None
    """An OAuth client's `id:secret`, in place of a token."""
    scope: str | None = None
    """The OAuth scope."""
    oauth_url: str | None = None
    """Where the credential is exchanged for a token."""

    _secrets = field_validator("token", "credential")(_from_environment)

    @field_validator("url")
    @classmethod
    def _without_password(cls, url: str) -> str:
        if holds_plain_secret(url):
            raise ValueError("write the secret in this URL as a reference, such as ${LAKE_SECRET}")
        return url


class LakeSettings(Section):
    """Where the lake is, and how much history it keeps."""

    retention_hours: float = Field(default=31 * 24, ge=0)
    """How long earlier publications are kept, unless a tag keeps them longer."""
    kept_snapshots: int = Field(default=24, ge=0)
    """How many of the latest publications are all kept. Older ones are thinned by day, and then by week."""
    history_size: str = "20GiB"
    """The most that one table's untagged history may hold."""
    incremental_rows: int = Field(default=100_000, ge=0)
    """A table whose inputs have fewer rows than this is built whole, which costs less."""
    location: str | None = None
    """A folder on S3, in place of the workspace."""
    s3: S3Settings = Field(default_factory=S3Settings)
    rest: RestSettings | None = None

    _size = field_validator("history_size")(_with_unit)

    @field_validator("location")
    @classmethod
    def _on_s3(cls, location: str | None) -> str | None:
        if location is not None and not re.match(r"s3://[^/]|\$\{", location):
            raise ValueError("write it as s3://bucket/folder, or leave it out to keep the lake in the workspace")
        return location

    @model_validator(mode="after")
    def _placed_once(self) -> Self:
        if self.location and self.rest:
            raise ValueError("a REST catalog decides where its tables are stored, so leave out lake.location")
        return self

    @property
    def history_bytes(self) -> int:
        return _in_bytes(self.history_size)

    @property
    def is_remote(self) -> bool:
        return self.location is not None or self.rest is not None


class Limits(Section):
    """What one query may use."""

    memory: str = "1GiB"
    """DuckDB spills to disk beyond this. It gets a thread for each 200 MiB, so raise it to use many cores."""
    query_seconds: float = Field(default=120, gt=0)
    """The longest query that only reads."""
    build_seconds: float = Field(default=3600, gt=0)
    """The longest query of a build."""

    _size = field_validator("memory")(_with_unit)

    @property
    def memory_bytes(self) -> int:
        return _in_bytes(self.memory)
