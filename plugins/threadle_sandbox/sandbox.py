"""Rewrites a program so that it runs confined."""

from __future__ import annotations

import os
import shutil
import sys
from pathlib import Path
from urllib.parse import urlsplit

from threadle import Program, Refused, private_folder
from threadle.errors import Missing
from threadle.sdk.sandboxes import Area
from threadle_sandbox.environment import environment_of
from threadle_sandbox.settings import SandboxSettings
from threadle_sandbox.view import View

REGISTRIES = (
    *("pypi.org", "files.pythonhosted.org", "registry.npmjs.org", "registry.yarnpkg.com"),
    *("index.crates.io", "static.crates.io", "proxy.golang.org", "sum.golang.org"),
    *("rubygems.org", "index.rubygems.org", "repo.maven.apache.org", "repo1.maven.org"),
)
_HERE = Path(__file__).parent
_UNSHARED = ("--unshare-all", "--unshare-user", "--cap-drop", "ALL")
# Root needs it to make a sandbox within this one, as Codex does. Other users need none.
_KEPT = ("--cap-add", "CAP_SETFCAP") if os.geteuid() == 0 else ()
_TIED = ("--die-with-parent", "--new-session", "--as-pid-1")
_FOR_OUTSIDE = ("ld_library_path", "http_proxy", "https_proxy", "no_proxy")


class Sandbox:
    def __init__(self, machine: View, area: Area, settings: SandboxSettings, report: Path) -> None:
        """`report` gets a line for each host that is refused, and for each failure to start."""
        self._bubblewrap = bubblewrap()
        self._area = area
        self._settings = settings
        self._report = report
        self.stores: set[Path] = set()
        """The folders that programs have asked to write to."""
        self.view = view = View(machine)
        for name in settings.sandbox_readable:
            view.readable(Path(name).expanduser())
        for path in (Path(name).expanduser() for name in settings.sandbox_writable):
            if path.is_dir():
                view.writable(path)
        for path in (_HERE, *area.readable):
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
        argv = [
            *(*_running("outside"), str(self._report), " ".join(hosts).lower()),
            *(self._bubblewrap, *_UNSHARED, *_KEPT, *_TIED),
            *(*view.arguments(), "--chdir", "/", "--"),
            *(*_running("inside"), *map(os.fspath, program.argv)),
        ]
        # Under other names, so that one such as LD_PRELOAD has no effect before it is inside.
        inside = environment_of(program, self._settings.sandbox_env, self._area.cache)
        env = {f"INSIDE_{name}": value for name, value in inside.items()}
        for number, (path, content) in enumerate(needs.files.items()):
            env[f"FILE_{number}"] = f"{bytes(path).hex()} {content.hex()}"
        env |= {name: value for name, value in os.environ.items() if name.lower() in _FOR_OUTSIDE}
        return Program(argv, "/", env, program.stdin, program.timeout_s, inherits_env=False)


def bubblewrap() -> str:
    if sys.platform != "linux":
        why = "a sandbox needs Linux. Run threadle in a Linux virtual machine, or use a worktree."
        raise Refused(Missing(why))
    if not (found := shutil.which("bwrap")):
        why = "a sandbox needs bubblewrap, and there is no `bwrap` on PATH."
        raise Refused(Missing(f"{why} Install it, as with `apt install bubblewrap`."))
    return str(Path(found).absolute())


def _running(module: str) -> list[str]:
    # An import, since Python would compile a script anew each time.
    code = f"import sys; sys.path.append(sys.argv.pop(1)); import {module}; {module}.main()"
    return [sys.executable, "-I", "-S", "-c", code, str(_HERE)]


def _host_of(url: str) -> str:
    return urlsplit(url).netloc.rpartition("@")[2]
