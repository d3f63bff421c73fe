"""List the plugins, and turn them off and on."""

from __future__ import annotations

from typing import Any

from threadle.app import App
from threadle.errors import UsageError
from threadle.registry import ESSENTIAL, Plugin
from threadle.structuring import suggest


def list_plugins(app: App) -> list[dict[str, Any]]:
    """Calls every hook, so that every load error and clash shows."""
    app.registry.call_every_hook()
    return [_describe(plugin) for plugin in app.registry.plugins]


def set_plugin_enabled(app: App, name: str, enabled: bool) -> str:
    """Takes a plugin's name or its package's, and returns the plugin's. It holds from the next
    start."""
    with app.settings.editing() as values:
        disabled = app.disabled_plugins()
        # One that was uninstalled while disabled can still be taken off the list.
        name = name.lower() if enabled and name.lower() in disabled else _find(app, name).name
        if name == ESSENTIAL and not enabled:
            raise UsageError(
                f'the plugin "{name}" cannot be disabled: it holds `threadle plugins enable`'
            )
        changed = disabled - {name.lower()} if enabled else disabled | {name.lower()}
        values["disabledPlugins"] = sorted(changed)
    return name


def _find(app: App, name: str) -> Plugin:
    plugins = app.registry.plugins
    named = [plugin for plugin in plugins if plugin.name.lower() == name.lower()]
    named = named or [plugin for plugin in plugins if _describe(plugin)["distribution"] == name]
    if len({plugin.name for plugin in named}) != 1:
        meant = suggest(name, [plugin.name for plugin in plugins])
        raise UsageError(f'there is no plugin "{name}"{meant} See `threadle plugins`.')
    return named[0]


def _describe(plugin: Plugin) -> dict[str, Any]:
    distribution = plugin.entry.dist if plugin.entry else None
    status = "problems" if plugin.problems else "ok"
    return {
        "name": plugin.name,
        "distribution": distribution.name if distribution else None,
        "version": distribution.version if distribution else None,
        "status": "disabled" if plugin.disabled else status if plugin.loaded else "failed",
        "hooks": {
            hook: [getattr(item.id, "__name__", item.id) for item in items]
            for hook, items in sorted(plugin.offers.items())
        },
        "problems": plugin.problems,
    }
