"""Confines a program on Linux. `outside` runs bubblewrap, which runs `inside`, which runs it."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from threadle import Refused
from threadle.errors import Missing
from threadle_sandbox.launch import Launch, running
from threadle_sandbox.view import View

_UNSHARED = ("--unshare-all", "--unshare-user", "--cap-drop", "ALL")
# Root needs it to make a sandbox within this one, as Codex does. Other users need none.
_KEPT = ("--cap-add", "CAP_SETFCAP") if os.geteuid() == 0 else ()
_TIED = ("--die-with-parent", "--new-session", "--as-pid-1")


class Bubblewrap:
    fix = (
        "Bubblewrap must be allowed to make user namespaces: on Ubuntu 24.04 by an AppArmor "
        "profile, and in a container by its security options. The manual's page on the sandbox "
        "has both."
    )

    def __init__(self) -> None:
        if not (found := shutil.which("bwrap")):
            why = "a sandbox needs bubblewrap, and there is no `bwrap` on PATH."
            raise Refused(Missing(f"{why} Install it, as with `apt install bubblewrap`."))
        self.program = str(Path(found).absolute())

    def wrap(self, launch: Launch) -> tuple[list[str], dict[str, str]]:
        argv = [
            *(*running("outside"), str(launch.report), " ".join(launch.hosts)),
            *(self.program, *_UNSHARED, *_KEPT, *_TIED),
            *(*_mounting(launch.view), "--chdir", "/", "--"),
            *(*running("inside"), *launch.argv),
        ]
        # Under other names, so that one such as LD_PRELOAD has no effect before it is inside.
        env = {f"INSIDE_{name}": value for name, value in launch.env.items()}
        for number, (path, content) in enumerate(launch.files.items()):
            env[f"FILE_{number}"] = f"{bytes(path).hex()} {content.hex()}"
        return argv, env


def _mounting(view: View) -> list[str]:
    words, sealed = [], ["/"]
    for path, kind, source in view.mounts():
        if kind == "link":
            words += ["--symlink", source, str(path)]
        elif source:
            words += ["--ro-bind" if kind == "readable" else "--bind", source, str(path)]
        elif kind == "hidden" and not path.is_dir():
            words += ["--ro-bind", os.devnull, str(path)]
        else:
            words += ["--tmpfs", str(path)]
            sealed += [str(path)] * (kind == "hidden")
    words += ["--dev", "/dev", "--proc", "/proc"]
    return words + [word for path in sealed for word in ("--remount-ro", path)]
