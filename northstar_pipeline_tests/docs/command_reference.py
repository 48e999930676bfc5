"""The reference of commands, made from the command itself."""

from collections import Counter
from enum import Enum

from typer.main import get_command

from northstar_pipeline.cli.main import app
from northstar_pipeline_tests.docs.pages import REFERENCE, with_generated

PAGE = REFERENCE / "commands.md"
# An option that this many commands have is described once.
_SHARED_FROM = 3
# Arguments that need no explanation.
_PLAIN = ("NAME", "USER", "ID")


def current_page():
    every = {"northstar": get_command(app), **commands()}
    uses = Counter(_line(p) for command in every.values() for p in _parameters(command) if _is_option(p))
    shared = [line for line, count in uses.items() if count >= _SHARED_FROM]
    sections = [_section(name, command, shared) for name, command in every.items()]
    return with_generated(PAGE, "".join(sections) + "\n## Shared options\n\n" + "".join(shared))


def commands(group=None, prefix=""):
    """Every command that does something, by its full name, such as `source add`."""
    found = {}
    for name, command in (group or get_command(app)).commands.items():
        if hasattr(command, "commands"):
            found |= commands(command, f"{prefix}{name} ")
        elif not command.hidden:
            found[prefix + name] = command
    return found


def _section(name, command, shared):
    parameters = _parameters(command)
    usage = " ".join([name, *(_spelling(p) for p in parameters if not _is_option(p) or p.required)])
    text = " ".join(command.help.split())
    if common := [f"`{p.opts[0]}`" for p in parameters if _line(p) in shared]:
        text += f" Takes {', '.join(common)}."
    lines = [_line(p) for p in parameters if _line(p) not in shared and (_is_option(p) or p.metavar not in _PLAIN)]
    return f"\n## `{usage}`\n\n{text}\n" + ("\n" + "".join(lines) if lines else "")


def _parameters(command):
    return [p for p in command.params if "--json" not in p.opts and not p.hidden]


def _line(parameter):
    return f"- `{_spelling(parameter)}`: {_meaning(parameter)}\n"


def _is_option(parameter):
    return parameter.param_type_name == "option"


def _spelling(parameter):
    if not _is_option(parameter):
        return parameter.metavar or parameter.name.upper()
    names = ", ".join([*parameter.opts, *parameter.secondary_opts])
    return names if parameter.is_flag else f"{names} {parameter.metavar or parameter.name.strip('_').upper()}"


def _meaning(parameter):
    sentences = [parameter.help]
    choices = parameter.type_descriptor.annotation
    if isinstance(choices, type) and issubclass(choices, Enum):
        sentences.append(f"One of {', '.join(f'`{choice}`' for choice in choices)}.")
    if parameter.default not in (None, False, ""):
        sentences.append(f"Default: `{parameter.default}`.")
    if parameter.multiple and "Repeat" not in parameter.help:
        sentences.append("It can be repeated.")
    return " ".join(sentences)
