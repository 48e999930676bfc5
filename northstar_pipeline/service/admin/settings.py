"""The settings that an admin may change without editing northstar.toml. Only the webhook is a secret or an address."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from northstar_pipeline.access.visibility import require_admin
from northstar_pipeline.catalog import settings_file
from northstar_pipeline.model.errors import SettingsError
from northstar_pipeline.model.secrets import new_secret_name
from northstar_pipeline.service.caller import Caller

_MEANINGS = {
    "limits.memory": "The memory for one query or build, such as 2GiB. Beyond it, work spills to disk or stops.",
    "limits.query_seconds": "How long a query or a preview may run.",
    "limits.build_seconds": "How long a build may run.",
    "cleaning.max_lost": "The share of a column's real values that cleaning may turn to NULL, from 0 to 1.",
    "ai.model": "The model that drafts and repairs queries. Once it is set, names and sample rows are sent to it.",
    "ai.sample_rows": "The rows of a table that the model sees. With 0, it sees no value.",
    "ai.prompt_characters": "How much one prompt may say about tables.",
    "ai.timeout_seconds": "How long to wait for the model.",
}
_TEXTS = ("limits.memory", "ai.model")
_WEBHOOK = re.compile(r"https?://(?!/)[!-~]{1,2000}")


@dataclass(frozen=True)
class Setting:
    key: str
    value: str
    meaning: str


def list_settings(caller: Caller) -> list[Setting]:
    require_admin(caller.user, "see the settings")
    found = []
    for key, meaning in _MEANINGS.items():
        section, name = key.split(".")
        value = getattr(getattr(caller.workspace.settings, section), name)
        found.append(Setting(key, str(value).removesuffix(".0") if key not in _TEXTS else value or "", meaning))
    return found


def change_settings(caller: Caller, values: Mapping[str, str]) -> list[str]:
    """Save all the values that differ, or none, and return their keys. An empty value restores the default."""
    changed = {s.key: values[s.key] for s in list_settings(caller) if values.get(s.key, s.value) != s.value}
    with caller.catalog.lock("settings"), settings_file.editing(caller.workspace.root) as document:
        for key, text in changed.items():
            section, name = key.split(".")
            if text:
                document.setdefault(section, {})[name] = text if key in _TEXTS else _number(key, text)
            else:
                document.get(section, {}).pop(name, None)
    caller.workspace.reload_settings()
    for key, text in changed.items():
        caller.record("change setting", key, text or "the default")
    return list(changed)


def has_webhook(caller: Caller) -> bool:
    require_admin(caller.user, "see the settings")
    return bool(caller.workspace.settings.alerts.webhook)


def set_webhook(caller: Caller, url: str | None) -> None:
    """Send alerts to this URL from now on, or nowhere. It is stored as a secret, since whoever has it can post."""
    require_admin(caller.user, "change the settings")
    if url is not None and not _WEBHOOK.fullmatch(url):
        raise SettingsError("Paste the webhook's whole URL, such as https://hooks.example.com/services/T01/B02.")
    name = new_secret_name()
    secrets = {name: url} if url else {}
    with caller.catalog.lock("settings"), settings_file.editing(caller.workspace.root, secrets) as document:
        settings_file.set_values(document.setdefault("alerts", {}), {"webhook": url and f"${{{name}}}"})
    caller.workspace.reload_settings()
    caller.record("change setting", "alerts.webhook", "a new URL" if url else "none")


def _number(key: str, text: str) -> int | float:
    whole, _, fraction = text.partition(".")
    if not (text.isascii() and (whole + fraction).isdecimal() and len(text) < 16):
        raise SettingsError(f"{key} takes a number, such as 300 or 0.05, and {text!r} is none.")
    return float(text) if "." in text else int(text)
