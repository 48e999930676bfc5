"""Teams' rights to datasets, projects, and shares between projects."""

from dataclasses import dataclass, replace

from northstar_pipeline.access.source_teams import teams_named
from northstar_pipeline.access.teams import enforce_rule, holding_data_of, note_lost_input
from northstar_pipeline.access.visibility import require_admin
from northstar_pipeline.model.errors import DependencyError, NotFoundError, SettingsError
from northstar_pipeline.model.people import Grant, Share
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.refresh.status import carry_downstream
from northstar_pipeline.service.admin.sources import require_plain_name
from northstar_pipeline.service.caller import Caller, require_project
from northstar_pipeline.service.reading.datasets import Summary, summarize
from northstar_pipeline.service.reading.past import past_rights


@dataclass(frozen=True)
class ShareInfo:
    dataset: str
    from_project: str
    with_project: str
    read_as: str


def grant(caller: Caller, name: str, team: str) -> tuple[str, ...]:
    """Returns the upstream datasets that the team cannot see, and that the grant therefore goes past."""
    require_admin(caller.user, "grant and revoke rights")
    [team] = teams_named(caller.catalog, [team])
    with caller.catalog.transaction():
        # A right that is stored but void must not come back with this one.
        enforce_rule(caller.catalog, caller.user.name)
        view = caller.visibility()
        dataset = view.find(name)
        if table := past_rights(caller, view).closed_rollback(dataset, team):
            raise DependencyError(
                f"{view.name(table)} is rolled back to rows from before an edit, which may hide something from the "
                f"team {team}. End the rollback with " + Remedy.REBUILD(view.name(table)) + ", and grant again."
            )
        closed = view.teams.closed_upstream(dataset, team)
        caller.catalog.grants.save(Grant(dataset.id, team, caller.user.name, closed))
        past = view.names([view.graph.by_id[id_] for id_ in sorted(closed)])
        exception = f", which cannot see {', '.join(past)}" if past else ""
        caller.record("grant", dataset.name.in_full(), f"team {team}{exception}")
    return past


def revoke(caller: Caller, name: str, team: str) -> tuple[str, ...]:
    """Returns every dataset that the team loses: this one, and all that are made from it."""
    require_admin(caller.user, "grant and revoke rights")
    catalog = caller.catalog
    [team] = teams_named(catalog, [team])
    with catalog.transaction():
        view = caller.visibility()
        dataset = view.find(name)
        lost = [found for found in holding_data_of(view.graph, dataset) if team in view.teams.of(found)]
        if not lost:
            raise NotFoundError(
                f"The team {team} has no right to {dataset.name}. See " + Remedy.SHOW(dataset.name) + "."
            )
        for found in lost:
            catalog.grants.remove(found.id, team)
            caller.record("revoke", found.name.in_full(), f"team {team}")
        lost += [view.graph.by_id[narrowed.dataset_id] for narrowed in enforce_rule(catalog, caller.user.name)]
    return view.names(lost)


def add_project(caller: Caller, name: str) -> None:
    require_admin(caller.user, "add projects")
    require_plain_name("project", name)
    if name in caller.catalog.projects.all():
        raise SettingsError(f"There is a project {name} already. Use it with " + Remedy.USE_PROJECT(name) + ".")
    caller.catalog.projects.ensure(name)
    caller.record("add project", name)


def list_projects(caller: Caller) -> list[str]:
    return caller.catalog.projects.all()


def share(caller: Caller, name: str, project: str, read_as: str | None = None) -> ShareInfo:
    """A share crosses projects. It gives no team a right that it did not have."""
    require_admin(caller.user, "manage shares")
    catalog = caller.catalog
    with catalog.transaction():
        dataset = caller.visibility().find(name)
        wanted = Share(require_project(caller.workspace, project), read_as or dataset.name.name, dataset.id)
        require_plain_name("share", wanted.name)
        if project == caller.project:
            raise DependencyError(f"{dataset.name} is in the project {project} already. Share it with another.")
        existing = catalog.shares.find(project, wanted.name)
        if existing and existing != wanted:
            raise DependencyError(
                f"{project} reads another table as shared.{wanted.name}. Choose a name with " + Remedy.READ_AS() + "."
            )
        if not existing:
            # An exception that has lapsed since the last change must not cover this one.
            enforce_rule(catalog, caller.user.name)
            catalog.shares.add(wanted)
            if catalog.graph().has_cycle():
                raise DependencyError(
                    f"{dataset.name} is made from what reads shared.{wanted.name}. Choose another name with "
                    + Remedy.READ_AS()
                    + "."
                )
            enforce_rule(catalog, caller.user.name)
            caller.record("share", dataset.name.in_full(), f"with {project} as shared.{wanted.name}")
    return ShareInfo(str(dataset.name), caller.project, project, f"shared.{wanted.name}")


def unshare(caller: Caller, name: str, project: str) -> None:
    """What the other project built on it keeps its data, and is outdated."""
    require_admin(caller.user, "manage shares")
    view = caller.visibility()
    dataset = view.find(name)
    shares = [s for s in view.graph.shares if (s.dataset_id, s.project) == (dataset.id, project)]
    if not shares:
        raise NotFoundError(f"{dataset.name} is not shared with {project}. See " + Remedy.PROJECTS() + ".")
    with caller.catalog.transaction():
        note_lost_input(caller.catalog, dataset, project)
        for withdrawn in shares:
            caller.catalog.shares.remove(withdrawn)
        caller.record("unshare", dataset.name.in_full(), f"with {project}")
    carry_downstream(caller.workspace)


def list_shares(caller: Caller) -> list[ShareInfo]:
    view = caller.visibility()
    shared = [(view.graph.by_id[share.dataset_id], share) for share in view.graph.shares]
    return [ShareInfo(str(d.name), d.name.project, s.project, f"shared.{s.name}") for d, s in shared if view.sees(d)]


def shares_to_manage(caller: Caller) -> list[ShareInfo]:
    require_admin(caller.user, "manage shares")
    return list_shares(caller)


def shared_datasets(caller: Caller) -> list[Summary]:
    """What other projects share with this one, under the names that its queries use."""
    view = caller.visibility()
    shared = {s.name: view.graph.by_id[s.dataset_id] for s in view.graph.shares if s.project == caller.project}
    summaries = zip(shared.items(), summarize(view, shared.values()), strict=True)
    return [replace(summary, name=f"shared.{name}") for (name, dataset), summary in summaries if view.sees(dataset)]
