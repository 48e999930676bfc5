"""Users, their passwords and their tokens."""

from collections.abc import Collection
from dataclasses import dataclass

from northstar_pipeline.access import credentials
from northstar_pipeline.access.names import find_user, lookalikes, require_user_name, spellings
from northstar_pipeline.access.source_teams import known_teams, teams_named
from northstar_pipeline.access.visibility import require_admin
from northstar_pipeline.model.errors import NotFoundError, SettingsError
from northstar_pipeline.model.people import AuditEntry, Role, Token, User
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.service.caller import Caller
from northstar_pipeline.workspace.workspace import Workspace


@dataclass(frozen=True)
class NewToken:
    """A token that was just made. `secret` is shown once, and never stored."""

    id: int
    secret: str


def add_user(caller: Caller, name: str, role: Role, teams: Collection[str] = ()) -> User:
    require_admin(caller.user, "manage users")
    require_user_name(name)
    if taken := spellings(name, [user.name for user in caller.catalog.users.all()]):
        raise SettingsError(
            f"There is a user {taken[0]} already. Change them with " + Remedy.CHANGE_USER(taken[0]) + "."
        )
    user = User(name, role, frozenset(teams_named(caller.catalog, teams)))
    if not caller.catalog.users.exist() and caller.catalog.datasets.all():
        from northstar_pipeline.service.admin.dagster_history import clear_history

        if runs := clear_history(caller.workspace):
            caller.record("clear", "Dagster's history", f"runs from before the first user: {runs}")
    return _save(caller, "add user", user)


def change_user(caller: Caller, name: str, role: Role | None = None, teams: Collection[str] | None = None) -> User:
    """Change a user's role, or replace their teams."""
    require_admin(caller.user, "manage users")
    with caller.catalog.transaction():
        user = _find(caller, name)
        if role not in (None, Role.ADMIN):
            require_another_admin(caller, user)
        chosen = user.teams if teams is None else frozenset(teams_named(caller.catalog, teams))
        return _save(caller, "change user", User(user.name, role or user.role, chosen))


def find_user_to_manage(caller: Caller, name: str) -> User:
    require_admin(caller.user, "manage users")
    return _find(caller, name)


def require_another_admin(caller: Caller, leaving: User) -> None:
    """Stop the last admin who can sign in from giving up their own role. The command's user owns the files anyway."""
    if caller.interface == "command" or leaving != caller.user:
        return
    users = caller.catalog.users
    if not any(user.is_admin and user != leaving and users.password_hash(user.name) for user in users.all()):
        raise SettingsError("You are the last admin who can sign in. Make another user an admin first.")


def remove_user(caller: Caller, name: str) -> None:
    """Their tokens go with them. Their sessions are left to the admins, so that a namesake inherits nothing."""
    require_admin(caller.user, "manage users")
    with caller.catalog.transaction():
        user = _find(caller, name)
        require_another_admin(caller, user)
        name = user.name
        caller.catalog.users.remove(name)
        caller.catalog.sessions.disown(name)
        caller.record("remove user", name)


def list_users(caller: Caller) -> list[User]:
    require_admin(caller.user, "see the users")
    return caller.catalog.users.all()


def list_teams(caller: Caller) -> dict[str, list[str]]:
    """Each team with its members. A team exists while a user or a dataset has it."""
    users = list_users(caller)
    names = {team for user in users for team in user.teams} | {grant.team for grant in caller.catalog.grants.all()}
    return {team: [user.name for user in users if team in user.teams] for team in sorted(names)}


def name_warnings(caller: Caller) -> list[str]:
    """Return a sentence for each group of users or teams, from an older catalog, that differ only in letter case."""
    users = lookalikes(user.name for user in list_users(caller))
    teams = lookalikes(known_teams(caller.catalog))
    return [
        *(f"{' and '.join(group)} are separate users. If they are one person, remove one." for group in users),
        *(
            f"{' and '.join(group)} are separate teams, each with its own rights. To make them one, move the members "
            "and the grants to one spelling."
            for group in teams
        ),
    ]


def set_password(caller: Caller, name: str, password: str) -> None:
    name = _self_or_other(caller, name, "set other users' passwords")
    caller.catalog.users.set_password_hash(name, credentials.hash_password(password))
    caller.record("set password", name)


def add_token(caller: Caller, name: str, label: str = "") -> NewToken:
    name = _self_or_other(caller, name, "make tokens for other users")
    secret = credentials.new_token()
    token_id = caller.catalog.tokens.add(name, label, credentials.token_digest(secret))
    caller.record("add token", name, f"token {token_id}")
    return NewToken(token_id, secret)


def list_tokens(caller: Caller) -> list[Token]:
    return [token for token in caller.catalog.tokens.all() if caller.user.is_admin or token.user == caller.user.name]


def revoke_token(caller: Caller, token_id: int) -> None:
    token = next((token for token in list_tokens(caller) if token.id == token_id), None)
    if token is None:
        raise NotFoundError(f"There is no token {token_id}. See " + Remedy.TOKENS() + ".")
    caller.catalog.tokens.revoke(token.id)
    caller.record("revoke token", token.user, f"token {token.id}")


def user_with_token(workspace: Workspace, secret: str) -> User | None:
    name = workspace.catalog.tokens.holder(credentials.token_digest(secret))
    return workspace.catalog.users.find(name) if name else None


def audit_log(caller: Caller, limit: int = 100, offset: int = 0) -> list[AuditEntry]:
    """Newest first."""
    require_admin(caller.user, "read the audit log")
    return caller.catalog.audit.latest(limit, offset)


def _save(caller: Caller, action: str, user: User) -> User:
    with caller.catalog.transaction():
        caller.catalog.users.save(user)
        caller.record(action, user.name, f"{user.role}; teams: {', '.join(sorted(user.teams)) or 'none'}")
    return user


def _find(caller: Caller, name: str) -> User:
    if user := find_user(caller.catalog, name):
        return user
    raise NotFoundError(f"There is no user {name}. Add one with " + Remedy.ADD_USER(name, "--role ROLE") + ".")


def _self_or_other(caller: Caller, name: str, what: str) -> str:
    """Return the stored name of the caller, or of another user if the caller is an admin."""
    user = find_user(caller.catalog, name)
    if user is None or user.name != caller.user.name:
        require_admin(caller.user, what)
    return _find(caller, name).name
