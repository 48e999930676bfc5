"""Questions that the data cannot settle, and that one command answers."""

from dataclasses import dataclass

# The id of the question that stands while an alert about values lost to NULL is open.
LOST_VALUES = "lost_values"


@dataclass(frozen=True)
class Choice:
    """One reading of the data. `name` is the word that a person answers with, and `examples` may quote cells."""

    name: str
    meaning: str
    examples: tuple[str, ...] = ()


@dataclass(frozen=True)
class Question:
    """A question. Its `id` stays the same from one refresh to the next, so that its answer can be remembered."""

    id: str
    text: str
    choices: tuple[Choice, ...]
