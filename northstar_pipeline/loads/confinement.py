"""Keeping the paths that come from the web app within the folders that the operator allows."""

import os
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path, PurePath
from typing import Self

from northstar_pipeline.loads.databases.source import anchored, database_file
from northstar_pipeline.loads.files.folder import FileKey, Folder
from northstar_pipeline.model.errors import SourceError
from northstar_pipeline.model.settings import Settings
from northstar_pipeline.model.source_settings import SourceSettings

UPLOADS = "uploads"
_HOME = ".northstar"


@dataclass(frozen=True)
class AllowedFolders:
    """The folders that are allowed. `names` are as the settings write them, and `folders` are their real paths."""

    root: Path
    names: tuple[str, ...]
    folders: tuple[Path, ...]

    @classmethod
    def of(cls, root: Path, settings: Settings) -> Self:
        names = tuple(dict.fromkeys((UPLOADS, *filter(None, settings.web.folders))))
        return cls(root, names, tuple(_real(root, name) for name in names))

    def require(self, typed: str) -> Path:
        """Return where a path or a glob really lies. A refusal does not tell whether it exists."""
        if ".." in PurePath(typed).parts:
            raise SourceError(f"{typed} goes up a folder with `..`. Write the path without it.")
        if typed.startswith("~"):
            raise SourceError(f"{typed} starts with `~`. Write the whole path.")
        return self._require(typed, typed)

    def require_source(self, source: SourceSettings, key: str | None = None) -> None:
        """Check the files of a confined source, or of its table `key`. A link may have appeared since it was added."""
        if not source.confined:
            return
        if source.is_files:
            self.require(source.url)
            folder = Folder.of(source, self.root)
            for path in folder.files()[0] if key is None else folder.paths_of(FileKey.parse(key)):
                self._require(folder.base / path, f"The link {path}")
        elif database := database_file(anchored(source, self.root)):
            self._require(database, database.name)

    def _require(self, path: str | Path, title: str) -> Path:
        real = _real(self.root, path)
        # A glob reaches a hidden folder only with a part that starts with a dot.
        names_home = any(part.startswith(".") and fnmatchcase(_HOME, part.lower()) for part in real.parts)
        if names_home or real.is_relative_to(_real(self.root, _HOME)):
            raise SourceError(f"{title} leads into {_HOME}/, which is Northstar's own. Choose another path.")
        if not any(real.is_relative_to(folder) for folder in self.folders):
            raise SourceError(
                f"{title} leads outside the folders that the web app may use: {', '.join(self.names)}. "
                "Move it there, or ask the operator to add its folder to `folders` under [web] in northstar.toml."
            )
        return real


def _real(root: Path, path: str | Path) -> Path:
    """Follow every link. Unlike `Path.resolve`, it does not raise on links that form a loop."""
    return Path(os.path.realpath(root / Path(path).expanduser()))
