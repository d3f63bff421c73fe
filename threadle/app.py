"""What every action needs: the plugins and the user's config dir."""

from __future__ import annotations

import os
from functools import cached_property
from pathlib import Path

from threadle.registry import Registry
from threadle.store.graphs import GraphStore
from threadle.store.settings import Settings


class App:
    def __init__(self, home: Path | None = None, registry: Registry | None = None) -> None:
        chosen = home or Path(os.environ.get("THREADLE_CONFIG_DIR") or "~/.config/threadle")
        self.home = chosen.expanduser().absolute()
        """The config dir. It is made when something is first stored."""
        self.registry = registry or Registry()
        self.graphs = GraphStore(self.home / "graphs")

    @cached_property
    def settings(self) -> Settings:
        return Settings(self.home / "settings.json")

    def plugin_folder(self, name: str) -> Path:
        """Where a plugin keeps its own data. It may not exist yet."""
        return self.home / "plugins" / name
