"""The loop: ask, check the answer, and send the failed checks back, three times at most."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic

from northstar_pipeline.agent.briefs import as_data
from northstar_pipeline.agent.client import Message, Model, UnusableReplyError, connect
from northstar_pipeline.agent.redaction import without_values
from northstar_pipeline.agent.replies import Reply, read, strict_schema
from northstar_pipeline.model.ai_settings import AiSettings
from northstar_pipeline.model.checks import CLEANING_CHECKS, CheckResult
from northstar_pipeline.model.datasets import ModelUsage
from northstar_pipeline.model.secrets import redact
from northstar_pipeline.model.wording import shortened

ATTEMPTS = 3
_MOST_PROBLEMS = 20
_MOST_EXAMPLES = 5
_LONGEST_MESSAGE = 1_000
# Northstar words these checks' messages itself. Any other may hold an engine's error, and so a cell's value.
_FREE_OF_VALUES = {"reply", *CLEANING_CHECKS} - {"runs"}


@dataclass(frozen=True)
class AttemptResult(Generic[Reply]):
    """How the attempts ended. `reply` is the last readable one, and was accepted if there are no `problems`."""

    reply: Reply | None
    problems: tuple[CheckResult, ...]
    usage: ModelUsage


class Dialogue(Generic[Reply]):
    """One task's messages, which grow by each rejected reply and the reasons."""

    def __init__(self, settings: AiSettings, shape: type[Reply], messages: Sequence[Message]) -> None:
        self._settings, self._shape, self._messages = settings, shape, list(messages)
        self._last_text = ""

    def ask(self, model: Model) -> Reply:
        self._last_text = "(no usable reply)"
        self._last_text = model.ask(self._messages)
        return read(self._last_text, self._shape)

    def reject(self, problems: Sequence[CheckResult]) -> None:
        said = shortened(self._last_text, self._settings.prompt_characters)
        self._messages.append({"role": "assistant", "content": said})
        seen = "\n".join(message["content"] for message in self._messages)
        report = as_data(self._reported(problem, seen) for problem in problems[:_MOST_PROBLEMS])
        request = "Correct it, and reply again with the whole JSON object and nothing else."
        self._messages.append({"role": "user", "content": f"That failed these checks:\n{report}\n{request}"})

    def _reported(self, problem: CheckResult, seen: str) -> dict[str, object]:
        is_safe = problem.check in _FREE_OF_VALUES
        message = problem.message if is_safe else told_error(self._settings, problem.message, seen)
        report: dict[str, object] = {"check": problem.check, "message": shortened(message, _LONGEST_MESSAGE)}
        if self._settings.sample_rows and problem.examples:
            report["examples"] = [shortened(redact(example), 300) for example in problem.examples[:_MOST_EXAMPLES]]
        return report


def attempt(
    settings: AiSettings,
    shape: type[Reply],
    messages: Sequence[Message],
    check: Callable[[Reply], Sequence[CheckResult]],
) -> AttemptResult[Reply]:
    exchange, reply = Dialogue(settings, shape, messages), None
    with connect(settings, strict_schema(shape)) as model:
        for number in range(1, ATTEMPTS + 1):
            try:
                reply = exchange.ask(model)
            except UnusableReplyError as error:
                problems: tuple[CheckResult, ...] = (reply_problem(str(error)),)
            else:
                problems = blocking(check(reply))
            if not problems:
                return AttemptResult(reply, (), model.usage(number))
            exchange.reject(problems)
        return AttemptResult(reply, problems, model.usage(ATTEMPTS))


def opening(instructions: str, task: str) -> list[Message]:
    return [{"role": "system", "content": instructions}, {"role": "user", "content": task}]


def told_error(settings: AiSettings, message: str, already_seen: str) -> str:
    message = shortened(redact(message), _LONGEST_MESSAGE)
    return message if settings.sample_rows else without_values(message, already_seen)


def reply_problem(message: str) -> CheckResult:
    return CheckResult("reply", passed=False, message=message)


def blocking(checks: Sequence[CheckResult]) -> tuple[CheckResult, ...]:
    return tuple(check for check in checks if check.blocking and not check.passed)
