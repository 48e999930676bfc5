"""Finding the files in sql/ that differ from what was last mirrored, or whose macros or variables have changed."""

from dataclasses import dataclass
from pathlib import Path

from northstar_pipeline.access.visibility import Visibility
from northstar_pipeline.model.datasets import Dataset
from northstar_pipeline.refresh import kinds
from northstar_pipeline.service.caller import Caller
from northstar_pipeline.workspace import mirror, sql_files
from northstar_pipeline.workspace.mirror import FileState


@dataclass(frozen=True)
class EditedFile:
    """A pending change in sql/. `dataset` is None for a new file."""

    path: Path
    state: FileState
    dataset: Dataset | None = None


def edited_files(caller: Caller, view: Visibility) -> list[EditedFile]:
    workspace, mirrors = caller.workspace, caller.catalog.mirrors.all()
    known = {workspace.sql_path(d): d for d in view.graph if kinds.of(d).has_query}
    edited = [EditedFile(path, FileState.EDITED) for path in sql_files.paths_in(workspace.root) if path not in known]
    macros = workspace.macros()
    for path, dataset in known.items():
        mirrored = mirrors[dataset.id].digest if dataset.id in mirrors else None
        state = mirror.file_state(workspace, dataset, mirrored)
        if state is FileState.IN_STEP:
            head = caller.catalog.versions.head(dataset)
            state = FileState.EDITED if head and macros.changed_in(head.sql) else state
        if state is not FileState.IN_STEP and view.sees(dataset):
            edited.append(EditedFile(path, state, dataset))
    return sorted(edited, key=lambda file: file.path)
