"""The verdicts of audits and plans."""

from dataclasses import dataclass

from northstar_pipeline.model.remedies import MessageText, joined

# The one check that stands for all of a dataset's alert rules.
ALERT_RULES = "alert_rules"
CANNOT_CHECK = "The rule cannot be checked."
FAILS_TO_RUN = "The rule fails to run on this data."
CLEANING_CHECKS = {
    "runs": "The query runs on the real data, reads only its raw table, and is deterministic.",
    "no_row_loss": "Every raw row gives exactly one row.",
    "no_column_loss": "Every raw column is kept.",
    "no_emptied_column": "No column that held real values is left wholly NULL.",
    "storable_types": "Iceberg holds every column's type exactly.",
    "no_value_loss": "Real values are not turned to NULL, and conversions lose no zero, digit or offset.",
    "stable_formats": "Converted columns hold no value that their number or date format would misread.",
}


@dataclass(frozen=True)
class CheckResult:
    """One check's outcome. `message` holds no cell's value, so anyone may read it. Those are in `examples`."""

    check: str
    passed: bool
    message: MessageText = ""
    examples: tuple[MessageText, ...] = ()
    blocking: bool = True

    @property
    def detail(self) -> str:
        return with_examples(self.message, self.examples)

    @property
    def is_unrunnable(self) -> bool:
        """Whether its rule could not be checked at all, as opposed to being broken by the rows."""
        return self.message.startswith((CANNOT_CHECK, FAILS_TO_RUN))


@dataclass(frozen=True)
class Problem:
    """Why a change is refused. `statement` is the SQL that gives a missing warehouse right."""

    check: str
    message: MessageText
    statement: str | None = None
    examples: tuple[MessageText, ...] = ()

    @property
    def detail(self) -> str:
        return with_examples(self.message, self.examples)

    @classmethod
    def of(cls, result: CheckResult) -> "Problem":
        return cls(result.check, result.message, examples=result.examples)


def with_examples(message: str, examples: tuple[str, ...], lead: str = "For example") -> str:
    return message + f" {lead}: " + joined(examples, ", ") + "." if examples else message
