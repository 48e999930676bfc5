"""The next steps that messages name, as data.

A message is written as `"See " + Remedy.SHOW(name) + "."`. It is a `str` in the command line's words, which also knows
which of those words are remedies. `+`, `joined`, `edited`, `str(error)` and a stored `MessageText` keep that
knowledge. Anything else, such as an f-string, gives the plain words. No text is parsed, so none can become a remedy.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum
from itertools import groupby
from typing import Annotated, Any


class Remedy(Enum):
    """Each value is the command line's words. A member's name is stored, and is public in JSON, in lower case."""

    LIST_DATASETS = "`northstar ls`"
    SHOW = "`northstar show {}`"
    RUN = "`northstar run`"
    RUN_AND_APPLY = "`northstar run --apply`"
    REBUILD = "`northstar refresh {} --force`"
    ACCEPT = "`northstar run --accept {}`"
    RELOAD = "`northstar refresh {0} --force --accept {0}`"
    SEE_HELD = "`northstar diff {} --held`"
    QUESTIONS = "`northstar questions {}`"
    ANSWER = "`northstar answer {} {}`"
    REPAIR = "`northstar repair {}`"
    EDIT = "`northstar edit {}`"
    REPAIR_OR_EDIT = "`northstar repair {0}` or `northstar edit {0}`"
    CREATE = "`northstar create`"
    CLEAN = "`northstar clean {}`"
    CLEAN_BY_RULES = "`northstar clean {} --rules`"
    ALLOW_LOSS = "--allow-loss COLUMN"
    PLAN = "`northstar plan`"
    APPLY = "`northstar apply`"
    KEEP = "`northstar apply --keep {}`"
    VERSIONS = "`northstar versions {}`"
    RESTORE = "`northstar restore`"
    HISTORY = "`northstar history {}`"
    ROLLBACK = "`northstar rollback`"
    LAST_CHANGE = "`northstar diff {}`"
    TAGS = "`northstar tag ls`"
    RULES = "`northstar rule ls {}`"
    ADD_RULE = "`northstar rule add`"
    DROP = "`northstar drop {}`"
    ALERTS = "`northstar alerts`"
    QUERY = "`northstar query {}`"
    SESSIONS = "`northstar session ls`"
    SESSION = "`northstar session show {}`"
    SOURCES = "`northstar source ls`"
    ADD_FILES = "`northstar run {}`"
    ADD_SOURCE = "`northstar source add NAME URL`"
    SOURCE_SETTINGS = "[sources.{}] in northstar.toml"
    PREFIX = "`--prefix`, or `prefix` in northstar.toml"
    SOURCE_URL = "the source's url in northstar.toml"
    API_SETTINGS = "the source's api settings"
    NAME_TABLE = 'set `name` under [sources.{}.table."{}"]'
    ADD_WAREHOUSE = "`northstar warehouse add {} URL`"
    WAREHOUSE_URL = "the warehouse's URL in northstar.toml"
    CHOOSE_WAREHOUSE = "Add `--warehouse {}`"
    REGISTER = "`northstar register`"
    REPLICATE = "`northstar replicate {} {}`"
    ADD_USER = "`northstar user add {} {}`"
    CHANGE_USER = "`northstar user set {}`"
    TOKENS = "`northstar token ls`"
    PROJECTS = "`northstar project ls`"
    ADD_PROJECT = "`northstar project add`"
    SHARE = "`northstar share`"
    READ_AS = "--name"
    WEBHOOK = "[alerts] webhook in northstar.toml"
    LIMIT = "limits.{} in northstar.toml"
    AI_SETTINGS = "under [ai] in northstar.toml"
    SET_MODEL = "[ai] model in northstar.toml"
    INIT = "`northstar init`"
    SERVE = "`northstar serve {}`"
    USE_PROJECT = "`northstar --project {}`"
    TAKE_OVER = "`northstar take-over`"
    TAKE_OVER_TABLE = "northstar take-over {} --target '{}'"

    def __call__(self, subject: object = "", *details: object, filler: str = "") -> str:
        """Return the words for this remedy. `subject` names the dataset, source, session or setting.

        With no subject, `filler` is shown in its place, such as `NAME` for the reader to fill in.
        """
        words = self.value.format(subject or filler, *details) if subject or filler else self.value.replace(" {}", "")
        return RemedyText(Offer(self, str(subject), words))


@dataclass(frozen=True)
class Offer:
    """A remedy as one message offers it."""

    remedy: Remedy
    subject: str
    words: str

    def __str__(self) -> str:
        return self.words

    def as_json(self) -> dict[str, str]:
        return {"kind": self.remedy.name.lower(), "subject": self.subject, "text": self.words}


class RemedyText(str):
    """A message that knows which of its words are remedies."""

    __slots__ = ("pieces",)
    pieces: tuple[str | Offer, ...]

    def __new__(cls, *pieces: str | Offer) -> "RemedyText":
        text = super().__new__(cls, "".join(map(str, pieces)))
        text.pieces = ()
        for is_offer, group in groupby(pieces, lambda piece: isinstance(piece, Offer)):
            run = tuple(group)
            text.pieces += run if is_offer else ("".join(map(str, run)),)
        return text

    def __reduce__(self) -> tuple[Any, ...]:
        return RemedyText, self.pieces

    def __str__(self) -> str:
        return self

    def __add__(self, other: str) -> "RemedyText":
        return RemedyText(*self.pieces, *pieces_of(other))

    def __radd__(self, other: str) -> "RemedyText":
        return RemedyText(other, *self.pieces)


def pieces_of(text: str) -> tuple[str | Offer, ...]:
    return text.pieces if isinstance(text, RemedyText) else (text,)


def offers_in(text: str) -> list[Offer]:
    return [piece for piece in pieces_of(text) if isinstance(piece, Offer)]


def joined(messages: Iterable[str], between: str = " ") -> str:
    """Return `between.join(messages)`, with their remedies."""
    pieces = [piece for message in messages for piece in (between, *pieces_of(message))][1:]
    return RemedyText(*pieces) if any(isinstance(piece, Offer) for piece in pieces) else "".join(map(str, pieces))


def edited(text: str, change: Callable[[str], str]) -> str:
    """Return `change(text)`, with the remedies whose words it leaves alone."""
    whole = change(text)
    if not isinstance(text, RemedyText):
        return whole
    kept = RemedyText(*(piece if (new := change(str(piece))) == str(piece) else new for piece in text.pieces))
    return kept if kept == whole else whole


def with_remedies(document: Any) -> Any:
    """Return a JSON value in which each object lists, under `remedies`, those that its own messages offer, if any."""
    if isinstance(document, list | tuple):
        return [with_remedies(item) for item in document]
    if not isinstance(document, dict):
        return document
    own = (item for value in document.values() for item in (value if isinstance(value, list | tuple) else [value]))
    offers = dict.fromkeys(offer for item in own if isinstance(item, RemedyText) for offer in offers_in(item))
    listed = {"remedies": [offer.as_json() for offer in offers]} if offers else {}
    return {key: with_remedies(value) for key, value in document.items()} | listed


class _Stored:
    """Has pydantic store a plain text as a string, and one with remedies as the list of its pieces."""

    def __get_pydantic_core_schema__(self, _source: Any, _handler: Any) -> Any:
        from pydantic_core import core_schema

        dumped = core_schema.plain_serializer_function_ser_schema(self._dump)
        return core_schema.no_info_plain_validator_function(self._load, serialization=dumped)

    @staticmethod
    def _dump(text: str) -> str | list[Any]:
        if not isinstance(text, RemedyText):
            return text
        return [piece.as_json() if isinstance(piece, Offer) else piece for piece in text.pieces]

    @staticmethod
    def _load(stored: str | list[Any]) -> str:
        if isinstance(stored, str):
            return stored
        pieces = (
            p if isinstance(p, str) else Offer(Remedy[p["kind"].upper()], p["subject"], p["text"]) for p in stored
        )
        return RemedyText(*pieces)


# The type of a stored field that may hold remedies.
MessageText = Annotated[str, _Stored()]
