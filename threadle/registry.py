"""Finds the plugins and merges what their hooks return."""

from __future__ import annotations

import importlib.metadata
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar, cast

import pluggy

from threadle import hookspecs

if TYPE_CHECKING:
    from threadle import extensions
    from threadle.agents.contract import Provider
    from threadle.nodes import NodeType

T = TypeVar("T")


class Registry:
    def __init__(self, plugins: Mapping[str, object] | None = None) -> None:
        """Load the `threadle` entry points, then `plugins`: objects with hooks, by name."""
        self.problems: list[str] = []
        """Plugins that failed to load or clashed, so far: hooks are called on first need."""
        self._manager = pluggy.PluginManager("threadle")
        self._manager.add_hookspecs(hookspecs)
        entries = importlib.metadata.entry_points(group="threadle")
        for entry in sorted(entries, key=lambda entry: entry.name):
            self._register(entry.name, entry)
        for name, plugin in (plugins or {}).items():
            self._register(name, plugin)
        self._entries = {entry.name: entry for entry in entries}

    @cached_property
    def node_types(self) -> dict[str, NodeType]:
        return self._collect("threadle_node_types")

    @cached_property
    def providers(self) -> dict[str, Provider]:
        found: dict[str, Provider] = self._collect("threadle_providers")
        return dict(sorted(found.items(), key=lambda item: item[1].rank))

    @cached_property
    def tripwires(self) -> dict[str, extensions.Tripwire]:
        return self._collect("threadle_tripwires")

    @cached_property
    def watchers(self) -> dict[str, extensions.Watcher]:
        return self._collect("threadle_watchers")

    @cached_property
    def step_wrappers(self) -> list[extensions.StepWrapper]:
        found = self._collect("threadle_step_wrappers")
        return sorted(found.values(), key=lambda wrapper: wrapper.order)

    @cached_property
    def commands(self) -> dict[str, extensions.CommandEntry]:
        return self._collect("threadle_commands")

    @cached_property
    def run_options(self) -> dict[str, extensions.RunOption]:
        return self._collect("threadle_run_options")

    @cached_property
    def settings(self) -> dict[str, extensions.SettingsSection]:
        return self._collect("threadle_settings")

    @cached_property
    def catalog(self) -> dict[str, extensions.CatalogEntry]:
        return self._collect("threadle_catalog")

    @cached_property
    def _services(self) -> dict[Any, extensions.Service]:
        return self._collect("threadle_services")

    def service(self, protocol: Callable[..., T]) -> T | None:
        found = self._services.get(protocol)
        return cast("T", found.implementation) if found else None

    def _register(self, name: str, plugin: object) -> None:
        try:
            if isinstance(plugin, importlib.metadata.EntryPoint):
                plugin = plugin.load()
            self._manager.register(plugin, name)
        except (Exception, SystemExit) as error:
            self._failed(name, error)
            return
        for hook in self._manager.get_hookcallers(plugin) or ():
            if not hook.has_spec():
                from threadle.structuring import suggest

                known = [spec for spec in dir(hookspecs) if spec.startswith("threadle_")]
                self.problems.append(
                    f'plugin "{name}" has an unknown hook "{hook.name}"{suggest(hook.name, known)}'
                )

    def _collect(self, hook: str) -> dict[Any, Any]:
        # One plugin at a time, not through pluggy's caller: one that raises must cost no other.
        offers: dict[Any, list[tuple[str, Any]]] = {}
        for implementation in getattr(self._manager.hook, hook).get_hookimpls():
            name = implementation.plugin_name
            try:
                items = [(item.id, item) for item in implementation.function()]
            except (Exception, SystemExit) as error:
                self._failed(name, error)
                continue
            for item_id, item in items:
                offers.setdefault(item_id, []).append((name, item))
        for item_id, rivals in offers.items():
            if len(rivals) > 1:
                rivals.sort(key=lambda rival: not self._is_built_in(rival[0]))
                self.problems += [
                    f'plugin "{loser}" repeats the id "{item_id}" of plugin "{rivals[0][0]}", '
                    "which keeps it"
                    for loser, _ in rivals[1:]
                ]
        return {item_id: rivals[0][1] for item_id, rivals in offers.items()}

    def _is_built_in(self, name: str) -> bool:
        entry = self._entries.get(name)
        return bool(entry and entry.dist and entry.dist.name == "threadle")

    def _failed(self, name: str, error: BaseException) -> None:
        self.problems.append(f'plugin "{name}" was skipped: {type(error).__name__}: {error}')
