"""Reading what a form sent, and handing it back when it was refused."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Self, TypeVar
from urllib.parse import quote

from starlette.datastructures import FormData, UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import Request

from northstar_pipeline.model.datasets import Schedule
from northstar_pipeline.model.errors import SettingsError
from northstar_pipeline.model.hashing import hash_of
from northstar_pipeline.model.remedies import MessageText
from northstar_pipeline.service.runs.uploads import Upload

MAX_FORM_BYTES = 4 * 1024**2

# A form has a box for each table of a database.
_MOST_FIELDS = 50_000
_SECRET_FIELDS = ("password", "secret", "form_token")

T = TypeVar("T", bound=str)


@dataclass(frozen=True)
class Notice:
    """A message for the next page. `typed` refills the form that was sent to `action`. `secret` is there to copy."""

    text: MessageText
    failed: bool = False
    action: str = ""
    typed: dict[str, str] = field(default_factory=dict)
    secret: str | None = None


@dataclass(frozen=True)
class Form:
    action: str
    fields: FormData

    @classmethod
    @asynccontextmanager
    async def read(cls, request: Request, file_bytes: int = 0) -> AsyncIterator[Self]:
        """The server holds a body to its declared length, so nothing of one that is too long is read."""
        length, most = request.headers.get("content-length", "0"), MAX_FORM_BYTES + file_bytes
        if "transfer-encoding" in request.headers or not length.isdecimal():
            raise HTTPException(411, "The request does not say how long it is. Send it from a browser's form.")
        if int(length) > most:
            raise HTTPException(413, f"That is more than {(file_bytes or most) // 1024**2:,} MiB. Send less at a time.")
        async with request.form(max_part_size=MAX_FORM_BYTES, max_fields=_MOST_FIELDS) as fields:
            yield cls(quote(request.scope["path"]), fields)

    def exact(self, name: str) -> str:
        value = self.fields.get(name)
        return value if isinstance(value, str) else ""

    def text(self, name: str) -> str:
        text = self.exact(name).replace("\r\n", "\n").strip()
        if "\0" in text:
            raise SettingsError(f"The field “{name}” holds a NUL character. Take it out, and send the form again.")
        return text

    def required(self, name: str, advice: str) -> str:
        if not (text := self.text(name)):
            raise SettingsError(advice)
        return text

    def flag(self, name: str) -> bool:
        return bool(self.text(name))

    def chosen(self, name: str) -> list[str]:
        return [value for value in self.fields.getlist(name) if isinstance(value, str) and value]

    def listed(self, name: str) -> list[str]:
        """Return the items that commas separate. An item may hold spaces."""
        return [item.strip() for item in self.text(name).split(",") if item.strip()]

    def number(self, name: str) -> int | None:
        text = self.text(name)
        if text and not (text.isdecimal() and len(text) < 19):
            raise SettingsError(f"{text!r} is not a whole number. Write digits only.")
        return int(text) if text else None

    def decimal(self, name: str) -> float | None:
        text = self.text(name)
        if text and not text.replace(".", "", 1).isdecimal():
            raise SettingsError(f"{text!r} is not a number of zero or more. Write one like 0.01.")
        return float(text) if text else None

    def one_of(self, name: str, options: list[T]) -> T:
        for option in options:
            if option == self.text(name):
                return option
        raise SettingsError(f"Choose the {name}: {', '.join(options)}.")

    def schedule(self) -> Schedule | None:
        return Schedule(self.text("cron"), self.text("timezone") or "UTC") if self.text("cron") else None

    def uploads(self, name: str) -> list[Upload]:
        files = [value for value in self.fields.getlist(name) if isinstance(value, UploadFile)]
        return [Upload(file.filename, file.file) for file in files if file.filename]

    @property
    def typed(self) -> dict[str, str]:
        """Return what may be shown again, and stored with a job. That leaves out the fields named as secrets."""
        return {name: self.exact(name) for name in self.fields if not any(word in name for word in _SECRET_FIELDS)}

    def require_unchanged(self, current: object, what: str) -> None:
        """Refuse a form that would undo what was saved since its page was opened, as its field `opened` tells."""
        if self.text("opened") != fingerprint(current):
            raise SettingsError(f"{what} changed after you opened this page, so nothing was saved. Check it first.")

    def refusal(self, text: str) -> Notice:
        return Notice(text, failed=True, action=self.action, typed=self.typed)


def fingerprint(value: object) -> str:
    return hash_of(value)


def local_address(address: str, otherwise: str) -> str:
    """Keeps a redirect on this site."""
    is_local = address.startswith("/") and not address.startswith("//") and "\\" not in address
    return address if is_local and address.isprintable() else otherwise
