"""Finds the plugins and merges what their hooks return."""

from __future__ import annotations

import contextlib
import importlib.metadata
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar, cast

import pluggy

from threadle import hookspecs
from threadle.errors import Refused
from threadle.hook_validation import checked

if TYPE_CHECKING:
    from threadle import extensions
    from threadle.agents.contract import Provider
    from threadle.app import App
    from threadle.nodes import NodeType

T = TypeVar("T")
HOOKS = [name for name in vars(hookspecs) if name.startswith("threadle_")]
ESSENTIAL = "commands"
"""The plugin that is never disabled, since it holds the command that enables."""


class Plugin:
    def __init__(self, name: str, entry: importlib.metadata.EntryPoint | None = None) -> None:
        self.name = name
        self.entry = entry
        self.loaded = False
        self.disabled = False
        self.offers: dict[str, list[Any]] = {}
        """The ids that it gave, for each hook called so far."""
        self.problems: list[str] = []

    @property
    def is_built_in(self) -> bool:
        """Reads the package's metadata, which start-up has no time for unless there is a clash."""
        return bool(self.entry and self.entry.dist and self.entry.dist.name == "threadle")


class Registry:
    def __init__(self, plugins: Mapping[str, object] | None = None) -> None:
        """Holds the `threadle` entry points, then `plugins`: objects with hooks, by name."""
        self._given = plugins or {}
        self._app: App | None = None
        self._problems: list[str] = []
        self._collected: dict[str, dict[Any, Any]] = {}
        self._manager = pluggy.PluginManager("threadle")
        self._manager.add_hookspecs(hookspecs)

    def serve(self, app: App) -> None:
        """The app's settings say which plugins load, and a hook that asks for `app` gets it."""
        self._app = app

    @cached_property
    def plugins(self) -> list[Plugin]:
        """All that are installed; those that are enabled are imported now."""
        entries = importlib.metadata.entry_points(group="threadle")
        found = sorted((Plugin(entry.name, entry) for entry in entries), key=lambda p: p.name)
        if len(entries.names) < len(found):
            found.sort(key=lambda plugin: (plugin.name, not plugin.is_built_in))
        found += map(Plugin, self._given)
        self._mark_disabled(found)
        for plugin in found:
            if not plugin.disabled:
                self._load(plugin)
        return found

    @property
    def problems(self) -> list[str]:
        """Plugins that failed to load or clashed, so far: hooks are called on first need."""
        _ = self.plugins
        return self._problems

    @property
    def disabled_hint(self) -> str:
        """To end a message about something unknown, which a disabled plugin may have."""
        names = ", ".join(plugin.name for plugin in self.plugins if plugin.disabled)
        return names and f" Disabled plugins: {names} (`threadle plugins enable NAME`)."

    def call_every_hook(self) -> None:
        """After this, `problems` and each plugin's `offers` are complete."""
        for hook in HOOKS:
            self._collect(hook)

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
    def routes(self) -> dict[str, extensions.Route]:
        return self._collect("threadle_routes")

    @cached_property
    def step_wrappers(self) -> list[extensions.StepWrapper]:
        found = self._collect("threadle_step_wrappers")
        return sorted(found.values(), key=lambda wrapper: wrapper.order)

    @cached_property
    def _node_options(self) -> dict[str, list[extensions.NodeOption]]:
        by_type: dict[str, list[extensions.NodeOption]] = {}
        for option in self._collect("threadle_node_options").values():
            for node_type in option.node_types:
                by_type.setdefault(node_type, []).append(option)
        return by_type

    def node_options_of(self, node_type: str) -> Sequence[extensions.NodeOption]:
        return self._node_options.get(node_type, ())

    @cached_property
    def attachments(self) -> dict[str, extensions.AttachmentKind]:
        return self._collect("threadle_attachments")

    @cached_property
    def job_cleaners(self) -> dict[str, extensions.JobCleaner]:
        return self._collect("threadle_job_cleaners")

    @cached_property
    def job_listeners(self) -> dict[str, extensions.JobListener]:
        return self._collect("threadle_job_listeners")

    @cached_property
    def backup_sections(self) -> dict[str, extensions.BackupSection]:
        return self._collect("threadle_backup_sections")

    @cached_property
    def commands(self) -> dict[str, extensions.CommandEntry]:
        return self._collect("threadle_commands")

    @cached_property
    def run_options(self) -> dict[str, extensions.RunOption]:
        return self._collect("threadle_run_options")

    @cached_property
    def run_drivers(self) -> dict[str, extensions.RunDriver]:
        return self._collect("threadle_run_drivers")

    @cached_property
    def settings(self) -> dict[str, extensions.SettingsSection]:
        return self._collect("threadle_settings")

    @cached_property
    def schemas(self) -> dict[str, extensions.FileSchema]:
        return self._collect("threadle_schemas")

    @cached_property
    def formats(self) -> dict[str, extensions.WorkflowFormat]:
        return self._collect("threadle_formats")

    @cached_property
    def catalog(self) -> dict[str, extensions.CatalogEntry]:
        return self._collect("threadle_catalog")

    @cached_property
    def _services(self) -> dict[Any, extensions.Service]:
        return self._collect("threadle_services")

    def service(self, protocol: Callable[..., T]) -> T | None:
        found = self._services.get(protocol)
        return cast("T", found.implementation) if found else None

    def _mark_disabled(self, plugins: list[Plugin]) -> None:
        try:
            names = self._app.disabled_plugins() if self._app else set()
        except (Refused, OSError) as error:
            # A stranger's plugin may have been disabled because importing it does harm.
            self._problems.append(f"only built-in plugins are loaded: {error}")
            names = {p.name.lower() for p in plugins if p.entry and not p.is_built_in}
            names -= {p.name for p in plugins if p.is_built_in}
        for plugin in plugins:
            plugin.disabled = plugin.name != ESSENTIAL and plugin.name.lower() in names

    def _load(self, plugin: Plugin) -> None:
        if self._manager.has_plugin(plugin.name):
            self._report(plugin, "was skipped: another plugin has that name")
            return
        try:
            # What it prints must not spoil a command's JSON.
            with contextlib.redirect_stdout(sys.stderr):
                holder = plugin.entry.load() if plugin.entry else self._given[plugin.name]
            self._manager.register(holder, plugin.name)
        except (Exception, SystemExit) as error:
            self._failed(plugin, error)
            return
        plugin.loaded = True
        hooks = self._manager.get_hookcallers(holder)
        if not hooks:
            self._report(plugin, "has no hooks. Mark each with @threadle.hookimpl.")
        for hook in hooks or ():
            if not hook.has_spec():
                from threadle.structuring import suggest

                self._report(
                    plugin, f'has an unknown hook "{hook.name}"{suggest(hook.name, HOOKS)}'
                )

    def _collect(self, hook: str) -> dict[Any, Any]:
        if hook not in self._collected:
            offers = self._offers(hook)
            for item_id, rivals in offers.items():
                if len(rivals) > 1:
                    rivals.sort(key=lambda rival: not rival[0].is_built_in)
                for loser, _ in rivals[1:]:
                    keeper = f'plugin "{rivals[0][0].name}", which keeps it'
                    self._report(loser, f'repeats the id "{item_id}" of {keeper}')
            self._collected[hook] = {item_id: rivals[0][1] for item_id, rivals in offers.items()}
        return self._collected[hook]

    def _offers(self, hook: str) -> dict[Any, list[tuple[Plugin, Any]]]:
        loaded = {plugin.name: plugin for plugin in self.plugins if plugin.loaded}
        offers: dict[Any, list[tuple[Plugin, Any]]] = {}
        # One plugin at a time, not through pluggy's caller: one that raises must cost no other.
        for implementation in getattr(self._manager.hook, hook).get_hookimpls():
            if plugin := loaded.get(implementation.plugin_name):
                try:
                    with contextlib.redirect_stdout(sys.stderr):
                        items = checked(hook, self._call(implementation))
                except (Exception, SystemExit) as error:
                    self._failed(plugin, error)
                    items = []
                plugin.offers[hook] = [item.id for item in items]
                for item in items:
                    offers.setdefault(item.id, []).append((plugin, item))
        return offers

    def _call(self, implementation: pluggy.HookImpl) -> object:
        if "app" not in implementation.argnames:
            return implementation.function()
        from threadle.app import App

        return implementation.function(self._app or App(registry=self))

    def _failed(self, plugin: Plugin, error: BaseException) -> None:
        self._report(plugin, f"was skipped: {type(error).__name__}: {error}")

    def _report(self, plugin: Plugin, what: str) -> None:
        # One broken import fails every hook that needs it.
        if (problem := f'plugin "{plugin.name}" {what}') not in plugin.problems:
            plugin.problems.append(problem)
            self._problems.append(problem)
