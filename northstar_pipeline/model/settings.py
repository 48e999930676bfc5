"""northstar.toml, as types. `make docs` writes the reference from the docstrings of its sections and their keys."""

from typing import Literal

from pydantic import Field

from northstar_pipeline.model.ai_settings import AiSettings
from northstar_pipeline.model.cleaning_settings import CleaningSettings
from northstar_pipeline.model.lake_settings import LakeSettings, Limits
from northstar_pipeline.model.macros import Variable
from northstar_pipeline.model.sections import Section
from northstar_pipeline.model.source_settings import SourceSettings
from northstar_pipeline.model.spark_settings import SparkSettings


class WarehouseSettings(Section):
    """A database in which Northstar builds tables."""

    url: str
    """Its address and account."""
    guard: Literal["hold", "warn"] = "hold"
    """What the guard does about a suspicious change."""


class CatalogSettings(Section):
    """Where Northstar's records, Dagster's runs and the table locks are kept."""

    url: str | None = None
    """A PostgreSQL database, in place of SQLite in `.northstar/`."""


class AlertSettings(Section):
    """Where alerts go."""

    webhook: str | None = None
    """A URL that gets each alert."""


class WebSettings(Section):
    """What the web app may reach."""

    folders: tuple[str, ...] = ()
    """Where a path that an admin types may lead, besides `uploads`."""


class Settings(Section):
    sources: dict[str, SourceSettings] = Field(default_factory=dict)
    warehouses: dict[str, WarehouseSettings] = Field(default_factory=dict)
    variables: dict[str, Variable] = Field(default_factory=dict)
    ai: AiSettings = Field(default_factory=AiSettings)
    cleaning: CleaningSettings = Field(default_factory=CleaningSettings)
    lake: LakeSettings = Field(default_factory=LakeSettings)
    spark: SparkSettings | None = None
    limits: Limits = Field(default_factory=Limits)
    catalog: CatalogSettings = Field(default_factory=CatalogSettings)
    web: WebSettings = Field(default_factory=WebSettings)
    alerts: AlertSettings = Field(default_factory=AlertSettings)
