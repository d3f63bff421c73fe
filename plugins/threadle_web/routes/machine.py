"""The plugins on this machine, and its editor."""

from __future__ import annotations

from typing import Any, Literal

from threadle import App, Route, config
from threadle.actions.plugins import list_plugins, set_plugin_enabled
from threadle.sdk.routes import Ok
from threadle_web.text_editor import open_in_editor


@config
class PluginRow:
    name: str
    distribution: str | None
    version: str | None
    status: Literal["ok", "problems", "failed", "disabled"]
    """In this server, since its start."""
    enabled: bool
    """From the next start on."""
    hooks: dict[str, list[str]]
    problems: list[str]


@config
class PluginSwitch:
    enabled: bool


@config
class FileToEdit:
    path: str


async def get_plugins(app: App) -> list[dict[str, Any]]:
    """Every installed plugin, with what it offers."""
    # Not in a thread: two could then be the first to call a hook.
    disabled = app.disabled_plugins()
    return [row | {"enabled": row["name"].lower() not in disabled} for row in list_plugins(app)]


def switch_plugin(app: App, name: str, body: PluginSwitch) -> Ok:
    """Enable or disable a plugin, from the next start on."""
    set_plugin_enabled(app, name, body.enabled)
    return Ok(True)


async def edit_file(app: App, body: FileToEdit) -> Ok:
    """Open a file or a folder in the editor that the settings name."""
    await open_in_editor(app, body.path)
    return Ok(True)


ROUTES = [
    Route("GET /api/plugins", get_plugins, list[PluginRow]),
    Route("PATCH /api/plugins/{name}", switch_plugin),
    Route("POST /api/editor", edit_file),
]
