"""Read and change settings."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import attrs

from threadle.agents.contract import Provider, unknown_provider
from threadle.agents.settings import AgentSettings
from threadle.app import App
from threadle.errors import Refused, UsageError
from threadle.graph.json_file import parse_json_file
from threadle.store.plugin_settings import PluginSettings
from threadle.store.settings import SettingsSection
from threadle.structuring import json_keys, structure, suggest


def effective_settings(app: App) -> dict[str, Any]:
    """Every known setting, with its default where the user has not set it."""
    settings = {}
    for section in setting_sections(app):
        defaults = attrs.asdict(section())
        for name, key in json_keys(section).items():
            settings[key] = app.settings.values.get(key, defaults[name])
    return settings


def setting_problems(app: App) -> list[str]:
    """What a run would refuse in the file."""
    found = known_settings_problems(app, app.settings.values)
    return [f"{app.settings.path}: {problem}" for problem in found]


def get_setting(app: App, key: str) -> Any:
    name, entry = _split(app, key)[1:]
    value = effective_settings(app)[name]
    return value.get(entry) if entry and isinstance(value, dict) else value


def change_setting(app: App, key: str, text: str | None) -> None:
    """Set `key`, or `map.entry`, from text as typed. None unsets it. Other keys are kept."""
    section, name, entry = _split(app, key)
    _check_provider(app, {"preferredProvider": text, "models": text and entry}.get(name))
    value = None if text is None else _typed(section, name, entry, text)
    with app.settings.editing() as values:
        if entry and values.get(name) is None:
            values[name] = {}
        if entry and not isinstance(values[name], dict):
            raise Refused(
                f'{app.settings.path}: "{name}" is no map, so it has no entry "{entry}". Set or '
                f'unset the whole of "{name}".'
            )
        holder = values[name] if entry else values
        if text is None:
            holder.pop(entry or name, None)
        else:
            holder[entry or name] = value


def change_settings(app: App, changes: Mapping[str, Any]) -> None:
    """Set whole keys from JSON values, all or none. None unsets one."""
    for key in changes:
        if _split(app, key)[2]:
            raise UsageError(f'give the whole of "{key.partition(".")[0]}", not one entry')
    given = {key: value for key, value in changes.items() if value is not None}
    if problems := known_settings_problems(app, given):
        raise Refused(*problems)
    for provider in (given.get("preferredProvider"), *given.get("models", ())):
        _check_provider(app, provider)
    with app.settings.editing() as values:
        values.update(given)
        for key in changes.keys() - given.keys():
            values.pop(key, None)


def known_settings_problems(app: App, values: object) -> list[str]:
    """What a run would refuse if these were the settings."""
    problems: list[str] = []
    for section in setting_sections(app):
        try:
            structure(values, section)
        except Refused as refusal:
            problems += refusal.problems
    return list(dict.fromkeys(problems))


def _check_provider(app: App, provider: str | None) -> None:
    providers = app.registry.all(Provider)
    if provider and provider not in (*providers, "auto"):
        raise UsageError(unknown_provider(app.registry, provider))


def setting_sections(app: App) -> list[type]:
    offered = (section.config for section in app.registry.all(SettingsSection).values())
    return [AgentSettings, PluginSettings, *offered]


def setting_owners(app: App) -> dict[str, type]:
    """The section of each known key."""
    return {
        known: section for section in setting_sections(app) for known in json_keys(section).values()
    }


def _split(app: App, key: str) -> tuple[type, str, str]:
    name, _, entry = key.partition(".")
    if name not in (owners := setting_owners(app)):
        raise UsageError(
            f'there is no setting "{name}"{suggest(name, owners)} See `threadle config`.'
        )
    return owners[name], name, entry


def _typed(section: type, name: str, entry: str, text: str) -> Any:
    """The text as JSON if the setting takes that, else as it is."""
    try:
        readings = [parse_json_file(text), text]
    except ValueError:
        readings = [text]
    refusals = []
    for value in readings:
        try:
            structure({name: {entry: value} if entry else value}, section)
        except Refused as refusal:
            refusals.append(refusal)
        else:
            return value
    raise UsageError(str(refusals[0]))
