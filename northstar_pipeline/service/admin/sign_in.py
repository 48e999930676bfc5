"""Who has signed in, and whether that still holds."""

from dataclasses import dataclass

from northstar_pipeline.access import credentials
from northstar_pipeline.access.names import find_user
from northstar_pipeline.access.visibility import require_admin
from northstar_pipeline.model.browsers import Identity
from northstar_pipeline.model.errors import PermissionDeniedError
from northstar_pipeline.model.hashing import hash_text
from northstar_pipeline.model.people import Role, User
from northstar_pipeline.service.admin import people
from northstar_pipeline.service.caller import Caller, operator
from northstar_pipeline.workspace.workspace import Workspace


@dataclass(frozen=True)
class Abilities:
    """What an interface should offer. Each use case checks the right again."""

    edit: bool
    administer: bool
    ask_model: bool


def with_password(workspace: Workspace, name: str, password: str) -> Identity | None:
    user = find_user(workspace.catalog, name)
    stored = workspace.catalog.users.password_hash(user.name) if user else None
    matches = credentials.password_matches(stored, password)
    return Identity(user.name, _mark(stored)) if user and matches else None


def current_user(workspace: Workspace, identity: Identity) -> User | None:
    """With the role and teams of this moment. None once the user is removed, or has another password."""
    if identity.name is None:
        return operator()
    users = workspace.catalog.users
    return users.find(identity.name) if _mark(users.password_hash(identity.name)) == identity.password_mark else None


def change_own_password(caller: Caller, old: str, new: str) -> Identity:
    """Every earlier sign-in ends. The identity that is returned goes on."""
    name = caller.user.name
    if with_password(caller.workspace, name, old) is None:
        raise PermissionDeniedError("The current password is wrong. Try again, or ask an admin to set a new one.")
    people.set_password(caller, name, new)
    return Identity(name, _mark(caller.catalog.users.password_hash(name)))


def reset_password(caller: Caller, name: str, password: str) -> None:
    """Set a password without the current one, which only admins may do, even for themselves."""
    require_admin(caller.user, "set a password without the current one")
    people.set_password(caller, name, password)


def add_user_with_password(caller: Caller, user: User, password: str) -> None:
    """Both or neither. A user without a password can use tokens only."""
    with caller.catalog.transaction():
        people.add_user(caller, user.name, user.role, user.teams)
        if password:
            people.set_password(caller, user.name, password)


def abilities(caller: Caller) -> Abilities:
    edit = caller.user.role is not Role.VIEWER
    return Abilities(edit, caller.user.is_admin, edit and bool(caller.workspace.settings.ai.model_name))


def _mark(password_hash: str | None) -> str:
    return hash_text(password_hash or "")
