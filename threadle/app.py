"""What every action needs: the plugins and the user's config dir."""

from __future__ import annotations

import os
from functools import cached_property
from pathlib import Path

from threadle.registry import Registry
from threadle.store.graphs import GraphStore
from threadle.store.plugin_settings import PluginSettings
from threadle.store.settings import Settings


class App:
    detached: object = None
    """The server sets this to where jobs are started. `threadle.detached_jobs` returns it."""

    def __init__(self, home: Path | None = None, registry: Registry | None = None) -> None:
        chosen = home or Path(os.environ.get("THREADLE_CONFIG_DIR") or "~/.config/threadle")
        self.home = chosen.expanduser().absolute()
        """The config dir. It is made when something is first stored."""
        self.registry = registry or Registry()
        self.registry.serve(self)
        self.graphs = GraphStore(self.home / "graphs")

    @cached_property
    def settings(self) -> Settings:
        return Settings(self.home / "settings.json")

    def disabled_plugins(self) -> set[str]:
        """The disabled plugins' names in lower case, as the settings file has them now."""
        settings = Settings(self.home / "settings.json")
        # Building the section takes a millisecond, which most starts need not pay.
        if not any("disabled" in key.lower() for key in settings.values):
            return set()
        return {name.lower() for name in settings.section(PluginSettings).disabled_plugins}

    def fresh(self) -> App:
        """The same, but with the settings read anew: for each task of a long-lived process."""
        app = App(self.home, self.registry)
        app.detached = self.detached
        return app

    def plugin_folder(self, name: str) -> Path:
        """Where a plugin keeps its own data. It may not exist yet."""
        return self.home / "plugins" / name
