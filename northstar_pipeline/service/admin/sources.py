"""Adding, listing and removing sources."""

import glob
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

from northstar_pipeline.access.source_teams import teams_named
from northstar_pipeline.access.visibility import require_admin
from northstar_pipeline.catalog import settings_file
from northstar_pipeline.model.conversations import Speaker, source_conversation
from northstar_pipeline.model.datasets import Build, Dataset, Schedule
from northstar_pipeline.model.errors import NotFoundError, SettingsError, SourceError
from northstar_pipeline.model.names import DEFAULT_PROJECT
from northstar_pipeline.model.naming import normalize_name
from northstar_pipeline.model.remedies import Remedy
from northstar_pipeline.model.secrets import holds_plain_secret, redact, redact_url
from northstar_pipeline.model.source_settings import SourceSettings
from northstar_pipeline.orchestration.cron import validate_schedule
from northstar_pipeline.refresh import kinds
from northstar_pipeline.refresh.staleness import source_schedule
from northstar_pipeline.service.caller import Caller
from northstar_pipeline.service.reading.conversations import ConversationEntry, entries, list_alerts
from northstar_pipeline.service.reading.datasets import Summary, summarize
from northstar_pipeline.service.runs.building import reading_order

_LONGEST_NAME = 200


@dataclass(frozen=True)
class SourceInfo:
    """Only admins get the `url`. It is behind since the oldest trouble in its tables, or in what is built on them."""

    name: str
    url: str | None
    is_files: bool
    schedule: Schedule | None
    teams: tuple[str, ...]
    tables: tuple[Summary, ...]
    behind_since: datetime | None

    @property
    def is_database(self) -> bool:
        """Whether its tables are listed by connecting to it. Only admins can tell."""
        return not self.is_files and not (self.url or "").lower().startswith(("http://", "https://"))


def add_source(
    caller: Caller,
    name: str,
    url: str,
    *,
    prefix: str = "",
    tables: Sequence[str] = (),
    schedule: Schedule | None = None,
    teams: Sequence[str] = (),
    cursor: str | None = None,
) -> None:
    """Add a source. A path is read from the current folder, or else from the workspace."""
    require_admin(caller.user, "manage sources")
    require_new_name(caller, name)
    require_no_secret(url)
    url = stored_path(caller.workspace.root, url) if SourceSettings(url=url).is_files else url
    store_source(
        caller, name, {"url": url, "prefix": prefix, "tables": list(tables), "cursor": cursor}, teams, schedule
    )


def store_source(
    caller: Caller,
    name: str,
    values: Mapping[str, Any],
    teams: Sequence[str],
    schedule: Schedule | None = None,
    secrets: Mapping[str, str] | None = None,
) -> None:
    """Write a new source, whose name and address have been checked."""
    entry = {**values, "project": caller.project != DEFAULT_PROJECT and caller.project}
    entry |= _teams_and_schedule(caller, teams, schedule)
    with caller.catalog.lock("settings"):
        settings_file.add_entry(caller.workspace.root, "sources", name, {k: v for k, v in entry.items() if v}, secrets)
    caller.workspace.reload_settings()
    caller.catalog.dropped_loads.forget(name)
    given = f"; teams: {', '.join(entry['teams'])}" if teams else ""
    caller.record("add source", name, redact_url(entry["url"]) + given)


def source_settings(caller: Caller, name: str) -> SourceSettings:
    """Return a source of the caller's project, to an admin."""
    require_admin(caller.user, "manage sources")
    source = caller.workspace.settings.sources.get(name)
    if source is None or source.project != caller.project:
        raise _no_source(name)
    return source


def configure_source(caller: Caller, name: str, teams: Sequence[str], schedule: Schedule | None) -> None:
    """Set who sees its tables, and when it loads. With no schedule, files are watched and the rest is read daily."""
    source_settings(caller, name)
    values = _teams_and_schedule(caller, teams, schedule)
    with caller.catalog.lock("settings"), settings_file.editing(caller.workspace.root) as document:
        settings_file.set_values(document["sources"][name], values)
    caller.workspace.reload_settings()
    when = f"{schedule.cron} {schedule.timezone}" if schedule else "default"
    caller.record("change source", name, f"teams: {', '.join(values['teams']) or 'none'}; schedule: {when}")


def _teams_and_schedule(caller: Caller, teams: Sequence[str], schedule: Schedule | None) -> dict[str, Any]:
    if schedule:
        validate_schedule(schedule)
    return {
        "teams": teams_named(caller.catalog, teams),
        "schedule": schedule and schedule.cron,
        "timezone": schedule and schedule.timezone,
    }


def add_path(caller: Caller, path: str) -> None:
    """Makes a file or folder a source named after it, unless a source has it already."""
    require_admin(caller.user, "manage sources")
    workspace = caller.workspace
    wanted = workspace.root / stored_path(workspace.root, path)
    with caller.catalog.lock("paths"):
        workspace.reload_settings()
        for name, source in workspace.settings.sources.items():
            known = (
                (workspace.root / source.url).resolve()
                if source.is_files and source.project == caller.project
                else None
            )
            if known and (wanted == known or (wanted.is_relative_to(known) and not source.tables)):
                caller.catalog.dropped_loads.forget(name)
                return
        replaced = _remove_sources_in(caller, wanted)
        stem = normalize_name(wanted.name.partition(".")[0]) or "files"
        names = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
        name = next(name for name in names if name not in workspace.settings.sources)
        add_source(caller, name, path)
        # Found anew under another source, the tables would lose their teams.
        for dataset in caller.catalog.datasets.all():
            if dataset.source in replaced:
                caller.catalog.datasets.update(dataset, source=name)


def _remove_sources_in(caller: Caller, folder: Path) -> list[str]:
    """Files that were added one by one, with no settings, go on as tables of the folder that they are in."""
    workspace = caller.workspace
    inside = [
        name
        for name, source in workspace.settings.sources.items()
        if source == SourceSettings(url=source.url, project=caller.project)
        and source.is_files
        and (path := (workspace.root / source.url).resolve()).parent == folder
        and path.is_file()
    ]
    for name in inside:
        _take_out(caller, name)
    return inside


def _take_out(caller: Caller, name: str) -> None:
    with caller.catalog.lock("settings"), settings_file.editing(caller.workspace.root) as document:
        del document["sources"][name]
    caller.workspace.reload_settings()
    caller.record("remove source", name)


def remove_source(caller: Caller, name: str) -> None:
    """Remove a source. Its tables keep their data, and are outdated until they are dropped."""
    from northstar_pipeline.refresh.discovery import discover
    from northstar_pipeline.refresh.status import carry_downstream

    require_admin(caller.user, "manage sources")
    find_source(caller, name)
    _take_out(caller, name)
    discover(caller.workspace, ())
    carry_downstream(caller.workspace)


def list_sources(caller: Caller) -> list[SourceInfo]:
    """Admins see all of the project's; others see those that give them a table."""
    view, found = caller.visibility(), []
    loaded = sorted((dataset for dataset in view.datasets() if dataset.source), key=reading_order)
    summaries = {dataset.id: summary for dataset, summary in zip(loaded, summarize(view, loaded), strict=True)}
    by_source: dict[str | None, list[Dataset]] = defaultdict(list)
    for dataset in loaded:
        by_source[dataset.source].append(dataset)
    for name, source in caller.workspace.settings.sources.items():
        tables = by_source[name]
        if source.project == caller.project and (tables or caller.user.is_admin):
            affected = (*tables, *view.graph.descendants(tables))
            since = min((d.behind_since for d in affected if d.behind_since and view.sees(d)), default=None)
            url = redact_url(source.url) if caller.user.is_admin else None
            listed = tuple(summaries[table.id] for table in tables)
            found.append(SourceInfo(name, url, source.is_files, source_schedule(source), source.teams, listed, since))
    return found


def find_source(caller: Caller, name: str) -> SourceInfo:
    for source in list_sources(caller):
        if source.name == name:
            return source
    raise _no_source(name)


def _no_source(name: str) -> NotFoundError:
    return NotFoundError(f"There is no source {name}. See " + Remedy.SOURCES() + ".")


def source_loads(caller: Caller, name: str) -> list[tuple[str, Build]]:
    """Its latest loads, newest first, each with its table's name."""
    loads = {d.id: str(d.name) for d in caller.visibility().datasets() if d.source == name and kinds.of(d).reads_source}
    return [(loads[id_], build) for id_, build in caller.catalog.builds.latest(list(loads))]


def source_entries(caller: Caller, name: str) -> list[ConversationEntry]:
    """Its conversation: the proposals, and the alerts of its tables."""
    tables = {table.name for table in find_source(caller, name).tables}
    alerts = [
        ConversationEntry(Speaker.NORTHSTAR, "", a.posted_at, alert=a)
        for a in list_alerts(caller)
        if a.dataset in tables
    ]
    return sorted([*entries(caller, source_conversation(name)), *alerts], key=lambda entry: entry.at)


def require_new_name(caller: Caller, name: str) -> None:
    require_plain_name("source", name)
    if name in caller.workspace.settings.sources:
        raise SettingsError(f"There is a source {name} already. Choose another name, or change that source.")


def require_plain_name(what: str, name: str) -> None:
    if not name or name != normalize_name(name):
        raise SettingsError(
            f"A {what}'s name has lower-case letters, digits and `_`. Try {normalize_name(name) or 'main'}."
        )
    if len(name.encode()) > _LONGEST_NAME:
        raise SettingsError(f"A {what}'s name has at most {_LONGEST_NAME} bytes. Shorten it.")


def require_no_secret(url: str) -> None:
    if holds_plain_secret(url):
        raise SettingsError(
            "The URL holds a password or a token, and northstar.toml never does. Put the secret in an environment "
            "variable, and write ${ITS_NAME} in its place, in single quotes so that the shell leaves it alone."
        )


def stored_path(root: Path, text: str) -> str:
    """Relative to the workspace where it lies inside, so that the two can move together."""
    if not text.strip():
        raise SourceError("The path is empty. Name a file or a folder; the current one is `.`.")
    if not SourceSettings(url=text).is_files:
        raise SourceError(f"{redact(text)} is not a path. Add a database or an API with " + Remedy.ADD_SOURCE() + ".")
    for base in (Path.cwd(), root):
        path = base / Path(text).expanduser()
        if path.exists() or (glob.has_magic(text) and next(glob.iglob(str(path), recursive=True), None)):  # noqa: PTH207
            path = path.resolve()
            return (path.relative_to(root) if path.is_relative_to(root) else path).as_posix()
    raise SourceError(f"There is no file or folder {text}. Check the path, and run again.")
