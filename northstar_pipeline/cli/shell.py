"""What every command shares: the global options, `--json`, progress, errors and the exit code."""

import inspect
import json
import shutil
import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property, wraps
from io import TextIOBase
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated, Any

import typer

from northstar_pipeline.cli.render import text
from northstar_pipeline.model.errors import PlatformError, SettingsError
from northstar_pipeline.model.remedies import Remedy, with_remedies
from northstar_pipeline.model.secrets import redact

if TYPE_CHECKING:
    from northstar_pipeline.service.caller import Caller

DONE, FAILED, WRONG_USAGE = 0, 1, 2

_JSON = Annotated[bool, typer.Option("--json", help="Print one JSON object, and nothing else.")]


@dataclass(frozen=True)
class Options:
    directory: Path | None
    project: str
    user: str | None


@dataclass(frozen=True)
class Reply:
    """A command's answer, in both of its forms."""

    document: dict[str, Any]
    show: Callable[[], None]
    code: int = DONE

    @classmethod
    def saying(cls, message: str, **document: Any) -> "Reply":
        return cls({**document, "message": message}, lambda: text.say(message))


@dataclass
class Shell:
    options: Options
    as_json: bool
    closing: ExitStack = field(default_factory=ExitStack)
    progress: text.ProgressBar = field(default_factory=text.ProgressBar)

    @cached_property
    def root(self) -> Path | None:
        from northstar_pipeline.catalog.settings_file import find_root

        return find_root(self.options.directory)

    def json_file(self) -> IO[str]:
        """A file for a long value's JSON, which may stand for that value in a reply's document."""
        from tempfile import TemporaryFile

        return self.closing.enter_context(TemporaryFile("w+", encoding="ascii"))

    def make_workspace(self, root: Path) -> bool:
        """Returns whether it is new."""
        from northstar_pipeline.catalog.settings_file import create

        self.root = root
        return create(root)

    @cached_property
    def caller(self) -> "Caller":
        from northstar_pipeline.service.caller import Caller, require_project, user_named
        from northstar_pipeline.workspace.workspace import Workspace

        if self.root is None:
            raise SettingsError(
                "There is no workspace here. Start one with "
                + Remedy.ADD_FILES(filler="FOLDER")
                + ", or name one with -C DIR."
            )
        workspace = self.closing.enter_context(Workspace(self.root))
        user, project = user_named(workspace, self.options.user), require_project(workspace, self.options.project)
        return Caller(workspace, user, project, progress=self.progress.update)


def command(app: typer.Typer, name: str | None = None) -> Callable[[Callable[..., Reply]], Callable[..., Reply]]:
    """Registers a function that takes a `Shell` and then its own arguments, and gives it `--json`."""

    def register(function: Callable[..., Reply]) -> Callable[..., Reply]:
        @wraps(function)
        def invoke(context: typer.Context, as_json: bool, **arguments: Any) -> None:
            _require_text([*arguments.values(), context.obj.project, context.obj.user])
            raise typer.Exit(_execute(Shell(context.obj, as_json), function, arguments))

        _, *own = inspect.signature(function).parameters.values()
        parameters = [
            inspect.Parameter("context", inspect.Parameter.POSITIONAL_OR_KEYWORD, annotation=typer.Context),
            *own,
            inspect.Parameter("as_json", inspect.Parameter.KEYWORD_ONLY, default=False, annotation=_JSON),
        ]
        invoke.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        invoke.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        app.command(name)(invoke)
        return function

    return register


def _require_text(arguments: Iterable[object]) -> None:
    """Bytes that are not UTF-8 arrive as surrogates, which nothing can store."""
    for argument in arguments:
        if isinstance(argument, list):
            _require_text(argument)
        elif isinstance(argument, str) and any("\ud800" <= character <= "\udfff" for character in argument):
            raise typer.BadParameter(f"{argument[:80]!a} is not UTF-8 text. Check the terminal's encoding.")


def _execute(shell: Shell, function: Callable[..., Reply], arguments: dict[str, Any]) -> int:
    with shell.closing:
        try:
            reply = function(shell, **arguments)
            shell.progress.stop()
            if shell.as_json:
                _print_json(reply.document)
            else:
                reply.show()
        except (typer.BadParameter, typer.Exit, typer.Abort, BrokenPipeError):
            raise
        except KeyboardInterrupt:
            return _report(shell, PlatformError("Stopped. Nothing is half built; " + Remedy.RUN() + " catches up."))
        except Exception as error:  # noqa: BLE001 - people get a message, never a traceback
            return _report(shell, error)
        finally:
            shell.progress.stop()
        return reply.code


def _report(shell: Shell, cause: Exception) -> int:
    from northstar_pipeline.workspace.faults import as_northstar_error

    shell.progress.stop()
    error = as_northstar_error(cause, shell.root and shell.root / ".northstar")
    if shell.as_json:
        _print_json({"error": {"label": error.label, "message": redact(str(error))}})
    else:
        text.complain(redact(str(error)))
    return FAILED


def _print_json(document: dict[str, Any]) -> None:
    document = with_remedies(document)
    members = {key: value if isinstance(value, TextIOBase) else json.dumps(value) for key, value in document.items()}
    sys.stdout.write("{")
    for position, (key, value) in enumerate(members.items()):
        sys.stdout.write(f"{', ' if position else ''}{json.dumps(key)}: ")
        if isinstance(value, str):
            sys.stdout.write(value)
        else:
            value.seek(0)
            shutil.copyfileobj(value, sys.stdout)
    sys.stdout.write("}\n")
