"""Rewrites a program so that it runs confined."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from urllib.parse import urlsplit

from threadle import Program, StepError, private_folder
from threadle.sdk.sandboxes import Area
from threadle_sandbox.bubblewrap import Bubblewrap
from threadle_sandbox.environment import environment_of
from threadle_sandbox.launch import HERE, Launch
from threadle_sandbox.seatbelt import Seatbelt
from threadle_sandbox.settings import SandboxSettings
from threadle_sandbox.view import View

REGISTRIES = (
    *("pypi.org", "files.pythonhosted.org", "registry.npmjs.org", "registry.yarnpkg.com"),
    *("index.crates.io", "static.crates.io", "proxy.golang.org", "sum.golang.org"),
    *("rubygems.org", "index.rubygems.org", "repo.maven.apache.org", "repo1.maven.org"),
)
_FOR_OUTSIDE = ("ld_library_path", "http_proxy", "https_proxy", "no_proxy")


class Sandbox:
    def __init__(self, machine: View, area: Area, settings: SandboxSettings, report: Path) -> None:
        self.tool = _tool()
        self._area = area
        self._settings = settings
        self._report = report
        self.stores: set[Path] = set()
        """The folders that programs have asked to write to."""
        self.view = view = View(machine)
        for name in settings.sandbox_readable:
            view.readable(Path(name).expanduser())
        for path in (Path(name).expanduser() for name in settings.sandbox_writable):
            # Without it, a program would write to a private folder and lose the files.
            try:
                path.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                why = f"{path} cannot be a folder: {error.strerror}."
                raise StepError(f"{why} Change the setting sandboxWritable.", retry=False) from None
            view.writable(path)
        for path in (HERE, *area.readable):
            view.readable(path)
        for path, source in {**area.writable, area.cache: private_folder(area.cache)}.items():
            view.writable(path, source)

    def confine(self, program: Program) -> Program:
        needs, view = program.needs, View(self.view)
        for path in needs.private:
            view.private(path)
        for path in needs.readable:
            view.readable(path)
        for path, source in needs.writable.items():
            view.writable(path, private_folder(source))
            self.stores.add(source)
        hosts = [*REGISTRIES, *self._settings.sandbox_hosts, *map(_host_of, needs.urls)]
        inside = environment_of(program, self._settings.sandbox_env, self._area.cache)
        words, hosts = [*map(os.fspath, program.argv)], [host.lower() for host in hosts]
        argv, env = self.tool.wrap(Launch(words, inside, needs.files, view, hosts, self._report))
        env |= {name: value for name, value in os.environ.items() if name.lower() in _FOR_OUTSIDE}
        return Program(argv, "/", env, program.stdin, program.timeout_s, inherits_env=False)


def _tool() -> Bubblewrap | Seatbelt:
    return Seatbelt() if sys.platform == "darwin" else Bubblewrap()


def _host_of(url: str) -> str:
    return urlsplit(url).netloc.rpartition("@")[2]
