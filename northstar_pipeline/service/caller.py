"""Who is asking, and in which workspace and project. Every use case takes one."""

import getpass
from collections.abc import Callable
from dataclasses import dataclass

from northstar_pipeline.access.names import find_user
from northstar_pipeline.access.visibility import Visibility
from northstar_pipeline.catalog.catalog import Catalog
from northstar_pipeline.model.errors import NotFoundError, PermissionDeniedError
from northstar_pipeline.model.names import DEFAULT_PROJECT
from northstar_pipeline.model.people import Role, User
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.orchestration import tags
from northstar_pipeline.workspace.workspace import Workspace

# What is being done, and how many of how many steps are behind it.
Progress = Callable[[str, int, int], None]


def _silent(what: str, done: int, total: int) -> None:
    pass


@dataclass(frozen=True)
class Caller:
    """Who asks, and where. `interface` says how the request came, and tags the Dagster runs that it launches."""

    workspace: Workspace
    user: User
    project: str = DEFAULT_PROJECT
    interface: str = tags.COMMAND
    progress: Progress = _silent

    @property
    def catalog(self) -> Catalog:
        return self.workspace.catalog

    def visibility(self) -> Visibility:
        return Visibility(self.catalog, self.user, self.project)

    def record(self, action: str, subject: str, detail: str = "") -> None:
        self.catalog.audit.add(self.user.name, action, subject, detail)


def operator() -> User:
    """The person who started the process owns the files, and is therefore an admin."""
    try:
        return User(getpass.getuser(), Role.ADMIN)
    except (KeyError, OSError):
        # A container may run under a user id that has no name.
        return User("operator", Role.ADMIN)


def user_named(workspace: Workspace, name: str | None) -> User:
    """Find a user. Without a name, it is the operator."""
    if name is None:
        return operator()
    if user := find_user(workspace.catalog, name):
        return user
    raise PermissionDeniedError(f"There is no user {name}. An admin adds one with " + Remedy.ADD_USER() + ".")


def require_project(workspace: Workspace, project: str) -> str:
    if project not in workspace.catalog.projects.all():
        raise NotFoundError(f"There is no project {project}. An admin adds one with " + Remedy.ADD_PROJECT() + ".")
    return project
