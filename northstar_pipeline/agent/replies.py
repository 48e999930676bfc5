"""The JSON that the model is asked for, and finding it in what the model says."""

import json
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError, field_validator

from northstar_pipeline.agent.client import UnusableReplyError

_MOST_OBJECTS_TRIED = 50


class ColumnReason(BaseModel):
    column: str
    reason: str


class QueryReply(BaseModel):
    sql: str
    explanation: str = ""

    @field_validator("sql")
    @classmethod
    def _unfenced(cls, sql: str) -> str:
        sql = sql.strip()
        return sql.strip("`").removeprefix("sql").strip() if sql.startswith("```") else sql


class CleaningReply(QueryReply):
    reasons: list[ColumnReason] = []

    @field_validator("reasons", mode="before")
    @classmethod
    def _listed(cls, reasons: object) -> object:
        if isinstance(reasons, dict):
            return [{"column": column, "reason": reason} for column, reason in reasons.items()]
        return reasons


class DraftReply(BaseModel):
    name: str
    sql: str
    view: bool = False
    reason: str = ""


class SessionReply(BaseModel):
    reply: str
    drafts: list[DraftReply] = []


Reply = TypeVar("Reply", bound=BaseModel)


def strict_schema(shape: type[BaseModel]) -> dict[str, Any]:
    """Return a reply's JSON schema with every key required, as strict output demands. Reading stays lenient."""
    schema = shape.model_json_schema()
    for part in (schema, *schema.get("$defs", {}).values()):
        part.update(required=list(part["properties"]), additionalProperties=False)
        for key in part["properties"].values():
            key.pop("default", None)
    return schema


def read(text: str, shape: type[Reply]) -> Reply:
    """The first object of that shape, also inside a code fence, among prose or after a model's thinking aloud."""
    text = _without_reasoning(text)
    problem, start = "The reply is not a JSON object.", text.find("{")
    for _ in range(_MOST_OBJECTS_TRIED):
        if start < 0:
            break
        try:
            found, end = json.JSONDecoder(strict=False).raw_decode(text, start)
            return shape.model_validate(_without_nulls(found))
        except ValidationError as error:
            keys = sorted({".".join(map(str, fault["loc"])) for fault in error.errors()})
            problem = f"The reply's JSON has a missing or wrong value for: {', '.join(keys)}."
        except (ValueError, RecursionError):
            end = start + 1
        start = text.find("{", end)
    raise UnusableReplyError(problem)


def _without_reasoning(text: str) -> str:
    """Drop all up to `</think>`. The opening tag may be missing, since some servers put it in the prompt."""
    try:
        json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return text.partition("</think>")[2] if "</think>" in text or text.lstrip().startswith("<think>") else text
    # The tag can only be inside one of its strings.
    return text


def _without_nulls(found: dict[str, object]) -> dict[str, object]:
    return {key: value for key, value in found.items() if value is not None}
