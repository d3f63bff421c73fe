"""Finds the plugins and merges what their hooks return.

The registry knows no hook and no class by name, so every layer may import it. The hooks'
specifications, which name classes of all layers, reach it as an entry point.
"""

from __future__ import annotations

import contextlib
import importlib.metadata
import sys
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeVar, cast

import pluggy

from threadle.errors import Refused
from threadle.hook_validation import checked
from threadle.structuring import suggest

T = TypeVar("T")
ESSENTIAL = "commands"
"""The plugin that is never disabled, since it holds the command that enables."""

hookimpl = pluggy.HookimplMarker("threadle")


class Service(NamedTuple):
    id: type
    """The Protocol by which others ask for it."""
    implementation: object


class _App(Protocol):
    def disabled_plugins(self) -> set[str]: ...


class Plugin:
    def __init__(self, name: str, entry: importlib.metadata.EntryPoint | None = None) -> None:
        self.name = name
        self.entry = entry
        self.loaded = False
        self.disabled = False
        self.offers: dict[str, list[Any]] = {}
        """The items that the plugin gave, for each hook called so far."""
        self.problems: list[str] = []

    @property
    def is_built_in(self) -> bool:
        """Reads the package's metadata, which start-up has no time for unless there is a clash."""
        return bool(self.entry and self.entry.dist and self.entry.dist.name == "threadle")


class Registry:
    def __init__(self, plugins: Mapping[str, object] | None = None) -> None:
        """Holds the `threadle` entry points, then `plugins`: objects with hooks, by name."""
        self._given = plugins or {}
        self._app: _App | None = None
        self._problems: list[str] = []
        self._collected: dict[str, dict[Any, Any]] = {}
        self._entry_points = importlib.metadata.entry_points()
        self._manager = pluggy.PluginManager("threadle")
        for entry in self._entry_points.select(group="threadle.hookspecs"):
            self._manager.add_hookspecs(entry.load())
        self.hooks: dict[str, str] = {
            name: _item_class(caller) for name, caller in vars(self._manager.hook).items()
        }
        """For each hook, the name of the class that it returns."""
        self._hook_of = {class_name: hook for hook, class_name in self.hooks.items()}

    def serve(self, app: _App) -> None:
        """The app's settings say which plugins load, and a hook that asks for `app` gets it."""
        self._app = app

    def all(self, kind: Callable[..., T]) -> dict[Any, T]:
        """What the plugins offer of a class, such as `NodeType`: by id, the lowest `rank` first."""
        return self._collect(self._hook_of[kind.__name__])

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> dict[Any, Any]:
            """The same by the hook's name, for scripts and tests: `registry.node_types`."""
            if f"threadle_{name}" not in vars(self).get("hooks", ()):
                raise AttributeError(name)
            return self._collect(f"threadle_{name}")

    def service(self, protocol: Callable[..., T]) -> T | None:
        found = self.all(Service).get(protocol)
        return cast("T", found.implementation) if found else None

    @cached_property
    def plugins(self) -> list[Plugin]:
        """All that are installed; those that are enabled are imported now."""
        entries = self._entry_points.select(group="threadle")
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
        """A sentence to end a message about something unknown, which a disabled plugin may have."""
        names = ", ".join(plugin.name for plugin in self.plugins if plugin.disabled)
        return names and f" Disabled plugins: {names} (`threadle plugins enable NAME`)."

    def call_every_hook(self) -> None:
        """After this, `problems` and each plugin's `offers` are complete."""
        for hook in self.hooks:
            self._collect(hook)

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
            if self._manager.has_plugin(plugin.name):
                self._manager.unregister(name=plugin.name)
            return
        plugin.loaded = True
        hooks = self._manager.get_hookcallers(holder)
        if not hooks:
            self._report(plugin, "has no hooks. Mark each with @threadle.hookimpl.")
        for hook in hooks or ():
            if not hook.has_spec():
                nearest = suggest(hook.name, self.hooks)
                self._report(plugin, f'has an unknown hook "{hook.name}"{nearest}')

    def _collect(self, hook: str) -> dict[Any, Any]:
        if hook not in self._collected:
            rivals: dict[Any, list[tuple[Plugin, Any]]] = {}
            for plugin, item in self._call(hook):
                rivals.setdefault(item.id, []).append((plugin, item))
            kept = sorted(map(self._winner, rivals.values()), key=lambda i: getattr(i, "rank", 0))
            self._collected[hook] = {item.id: item for item in kept}
        return self._collected[hook]

    def _winner(self, rivals: list[tuple[Plugin, Any]]) -> Any:
        if len(rivals) > 1:
            rivals.sort(key=lambda rival: not rival[0].is_built_in)
        keeper, item = rivals[0]
        for loser, _ in rivals[1:]:
            self._report(
                loser, f'repeats the id "{item.id}" of plugin "{keeper.name}", which keeps it'
            )
        return item

    def _call(self, hook: str) -> list[tuple[Plugin, Any]]:
        """Each item with the plugin that gave it. A plugin that raises costs no other its items."""
        plugins = {plugin.name: plugin for plugin in self.plugins if plugin.loaded}
        caller: pluggy.HookCaller = getattr(self._manager.hook, hook)
        wrappers, plain = [], []
        lists: list[Any]
        for each in caller.get_hookimpls():
            if each.wrapper or each.hookwrapper:
                wrappers.append(plugins[each.plugin_name])
            else:
                guarded = self._guarded(plugins[each.plugin_name], hook, each.function)
                each.function = guarded  # type: ignore[misc]
                plain.append(each)
        with contextlib.redirect_stdout(sys.stderr):
            try:
                # pluggy calls the last plugin first.
                lists = [checked(hook, self.hooks[hook], x) for x in caller(app=self._app)[::-1]]
            except (Exception, SystemExit) as error:
                for plugin in wrappers:
                    self._failed(plugin, error)
                lists = [each.function(*[self._app for _ in each.argnames]) for each in plain]
        giver = {id(item): p for p in plugins.values() for item in p.offers.get(hook, ())}
        return [(giver.get(id(item)) or wrappers[-1], item) for each in lists for item in each]

    def _guarded(
        self, plugin: Plugin, hook: str, function: Callable[..., object]
    ) -> Callable[..., list[Any]]:
        """The same hook, but it runs once, and gives nothing in place of raising."""

        def call(*arguments: object) -> list[Any]:
            if hook not in plugin.offers:
                try:
                    plugin.offers[hook] = checked(hook, self.hooks[hook], function(*arguments))
                except (Exception, SystemExit) as error:
                    self._failed(plugin, error)
                    plugin.offers[hook] = []
            return plugin.offers[hook]

        return call

    def _failed(self, plugin: Plugin, error: BaseException) -> None:
        self._report(plugin, f"was skipped: {type(error).__name__}: {error}")

    def _report(self, plugin: Plugin, what: str) -> None:
        # One broken import fails every hook that needs it.
        if (problem := f'plugin "{plugin.name}" {what}') not in plugin.problems:
            plugin.problems.append(problem)
            self._problems.append(problem)


def _item_class(caller: pluggy.HookCaller) -> str:
    """`NodeType`, for a hook that is declared to return `Iterable[NodeType]`."""
    assert caller.spec
    returned: str = caller.spec.function.__annotations__["return"]
    return returned.removeprefix("Iterable[").removesuffix("]")
