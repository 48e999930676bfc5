"""What the web app keeps across a restart: who is signed in, and how their background work ended."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True)
class Identity:
    """Who signed in: a `name`, or the operator. `password_mark` follows the password, and tells namesakes apart."""

    name: str | None = None
    password_mark: str = ""


@dataclass(frozen=True)
class SignIn:
    """A browser that is signed in. `digest` is that of the key in its cookie. The key itself is never stored."""

    digest: str
    identity: Identity
    since: datetime


@dataclass(frozen=True)
class JobRecord:
    """A background job. `author` sums up a user and their rights. `kind` names the type of the job's result."""

    id: str
    author: str
    project: str
    title: str
    started: datetime
    kind: str
    shown: bool = False
