"""What the run options that plugins add, in `options.extra`, mean for a plan."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from threadle.app import App
from threadle.engine.options import RunOptions
from threadle.engine.run_option import RunOption
from threadle.errors import UsageError
from threadle.process.launcher import Launcher, Provider
from threadle.structuring import suggest


class PluginOptions:
    def __init__(self, app: App, options: RunOptions) -> None:
        known = app.registry.all(RunOption)
        for name in options.extra:
            if name not in known:
                raise UsageError(f'there is no run option "{name}"{suggest(name, known)}')
        self._app = app
        self._directory = options.directory
        self._given: list[RunOption] = [known[name] for name, on in options.extra.items() if on]
        self.values: dict[str, Any] = dict(options.extra)

    @property
    def inert(self) -> bool:
        return any(option.inert for option in self._given)

    def stand_in(self) -> Provider | None:
        makers = {option.id: option.stand_in for option in self._given if option.stand_in}
        name = _only_one(makers)
        return makers[name](self.values[name], self._app) if name else None

    def settle(self) -> set[str]:
        """Make `values` mean the same on a resume. Returns the names of those that needed it."""
        settlers = {option.id: option.settle for option in self._given if option.settle}
        for name, settle in settlers.items():
            self.values[name] = settle(self.values[name], self._app, self._directory)
        return set(settlers)

    def launcher(self) -> Launcher | None:
        finders = {option.id: option.site for option in self._given if option.site}
        name = _only_one(finders)
        return finders[name](self.values[name], self._app, self._directory) if name else None


def _only_one(by_name: Mapping[str, object]) -> str | None:
    if len(by_name) > 1:
        raise UsageError(f"--{' and --'.join(by_name)} cannot be used together")
    return next(iter(by_name), None)
