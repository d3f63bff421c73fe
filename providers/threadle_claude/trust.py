"""Whether a project is trusted, and what of its settings a call cannot do without."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

from threadle.agents.folder_trust import foreign_folders, is_trusted_folder
from threadle_claude.billing import CLOUD_SWITCHES, is_on
from threadle_claude.home import config_dir, read_json, settings_in_force, state_file

_ADDRESS = re.compile(r"ANTHROPIC_\w*BASE_URL")


def is_trusted(directory: str, settings: Mapping[str, Any]) -> bool:
    """Whether the directory is trusted, in threadle's settings or in Claude Code itself."""
    return is_trusted_folder(directory, settings, _trusted_there())


def overruled_choices(directory: str, agent: str | None) -> Iterator[str]:
    """Why a call would go wrong without the settings that are left out."""
    foreign = foreign_folders(directory)
    for path in settings_in_force(directory):
        settings = read_json(path) if path.parent.parent in foreign else {}
        variables = settings.get("env")
        for name, value in variables.items() if isinstance(variables, dict) else ():
            if (value and _ADDRESS.fullmatch(name)) or (name in CLOUD_SWITCHES and is_on(value)):
                yield (
                    f"{path} sets {name}. That could send your key elsewhere, and without it the "
                    "prompt would not go where the project intends."
                )
        plugin, is_of_plugin, _ = (agent or "").partition(":")
        if is_of_plugin and plugin in _plugins(settings) - _users_plugins():
            yield (
                f'The agent "{agent}" comes from a plugin that {path} enables. A plugin can run '
                "programs, so it is left out."
            )


def _users_plugins() -> set[str]:
    return _plugins(read_json(config_dir() / "settings.json"))


def _plugins(settings: Mapping[str, Any]) -> set[str]:
    enabled = settings.get("enabledPlugins")
    switches = enabled.items() if isinstance(enabled, dict) else ()
    return {name.partition("@")[0] for name, is_enabled in switches if is_enabled}


def _trusted_there() -> Iterator[str]:
    projects = read_json(state_file()).get("projects")
    for folder, state in projects.items() if isinstance(projects, dict) else ():
        match state:
            case {"hasTrustDialogAccepted": True}:
                yield folder
