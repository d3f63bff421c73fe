import os
import shlex
import sys
from pathlib import Path

from threadle.actions.plugins import list_plugins, set_plugin_enabled
from threadle.cli.command import JSON, Command, argument, value
from threadle.errors import UsageError
from threadle.services import PluginScaffold

_ACTIONS = ["list", "disable", "enable", "new"]


class Plugins(Command):
    words = (
        argument("action", f"One of {', '.join(_ACTIONS)}; list by default.", optional=True),
        argument("name", "The plugin's name.", optional=True),
        value("dir", "PATH: for new: where to make the package (default: here)."),
        JSON,
    )
    details = """\
threadle plugins disable cursor
threadle plugins new word-count"""

    def handle(self) -> None:
        action, name = self.action(_ACTIONS), self.argument("name")
        if (action == "list") != (name is None):
            needs = "needs a name" if name is None else "takes no name"
            raise UsageError(f"`threadle plugins {action}` {needs}. See `threadle help plugins`.")
        if action == "list":
            self._list()
        elif action == "new":
            self._new(name)
        else:
            name = set_plugin_enabled(self.app, name, action == "enable")
            self._done({"name": name, "enabled": action == "enable"}, f"{name} is {action}d")

    def _list(self) -> None:
        columns = {
            **{"name": "name", "package": "distribution", "version": "version", "status": "status"},
            "hooks": lambda row: ", ".join(hook.removeprefix("threadle_") for hook in row["hooks"]),
        }
        self.show(list_plugins(self.app), columns, "plugins")
        self.warn(self.app.registry.problems)

    def _new(self, name: str) -> None:
        scaffold = self.service(PluginScaffold, "authoring")
        folder = scaffold.write(self.app, name, Path(self.directory))
        python = shlex.quote(sys.executable)
        self._done(
            {"path": str(folder)},
            f"made {folder.name}. Install it beside threadle, and test it:\n"
            f"  cd {shlex.quote(os.path.relpath(folder))}\n"
            f"  {python} -m pip install -e '.[test]'\n"
            f"  {python} -m pytest",
        )

    def _done(self, document: object, message: str) -> None:
        if self.option("json"):
            self.out.json(document)
        else:
            self.out.line(f"✓ {message}")
