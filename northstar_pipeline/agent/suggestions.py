"""What the agent gives back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from northstar_pipeline.model.checks import CheckResult
from northstar_pipeline.model.datasets import ModelUsage


@dataclass(frozen=True)
class Suggestion:
    """A query that the model proposes. `reasons` says why each changed column was changed."""

    sql: str
    reasons: dict[str, str] = field(default_factory=dict)
    explanation: str = ""


@dataclass(frozen=True)
class SuggestionResult:
    """How a request to the model ended. Without a `suggestion`, `problems` says why."""

    suggestion: Suggestion | None
    usage: ModelUsage
    problems: tuple[CheckResult, ...] = ()


Validate = Callable[[Suggestion], Sequence[CheckResult]]
