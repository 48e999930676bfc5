"""Alerts, the conversations that they are posted to, and preparation sessions."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from northstar_pipeline.model.datasets import Origin, Schedule
from northstar_pipeline.model.errors import Label

MAX_DRAFTS = 8


@dataclass(frozen=True)
class Alert:
    """A posted alert. At most one is open for each of a dataset's topics. `dataset` outlives a drop."""

    id: int
    dataset_id: int
    dataset: str
    topic: str
    label: Label
    message: str
    posted_at: datetime
    resolved_at: datetime | None = None
    # "posted" or "resolved", while the webhook has not taken that news.
    webhook_due: str | None = None


@dataclass(frozen=True)
class Draft:
    """A dataset that is being prepared. `name` and `target` are as people write them."""

    name: str
    sql: str
    view: bool = False
    target: str | None = None
    schedule: Schedule | None = None
    origin: Origin = Origin.USER
    reason: str = ""


@dataclass(frozen=True)
class Proposal:
    """A draft that the rules suggest, with the ids of the datasets that it reads."""

    draft: Draft
    inputs: tuple[int, ...]


class Speaker(StrEnum):
    USER = "user"
    ASSISTANT = "assistant"
    NORTHSTAR = "northstar"


@dataclass(frozen=True)
class Message:
    speaker: Speaker
    text: str
    at: datetime
    author: str | None = None
    alert_id: int | None = None
    proposals: tuple[Proposal, ...] = ()


@dataclass(frozen=True)
class Session:
    """A preparation session. `seen` has the id of every dataset that its drafts or its conversation may tell of."""

    id: int
    project: str
    warehouse: str
    title: str
    owner: str
    created_at: datetime
    drafts: tuple[Draft, ...] = ()
    focus: int | None = None
    seen: frozenset[int] = frozenset()
    closed: bool = False

    @property
    def conversation(self) -> str:
        return f"session:{self.id}"


def source_conversation(source: str) -> str:
    return f"source:{source}"
