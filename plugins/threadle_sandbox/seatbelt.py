"""Confines a program on macOS. It has never been run there.

Seatbelt allows or denies paths, and mounts nothing. So each private folder is made afresh below a
temporary one, with links to what shows through it, and the variables that name it are changed.
"""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from pathlib import Path

from threadle import Refused
from threadle.errors import Missing
from threadle_sandbox.launch import Launch, running
from threadle_sandbox.view import View

PROGRAM = "/usr/bin/sandbox-exec"
# No keychain, Launch Services or Apple events, and no sysctl that shows other processes.
_BASE = """\
(version 1)
(deny default)
(allow process-exec process-fork ipc-posix-sem ipc-posix-shm pseudo-tty)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read
  (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
  (sysctl-name "kern.argmax" "kern.hostname" "kern.maxfilesperproc" "kern.ngroups")
  (sysctl-name "kern.usrstack64" "kern.version" "sysctl.proc_translated" "vm.loadavg"))
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo") (global-name "com.apple.trustd.agent"))
(allow file-read* (literal "/" "/dev/random" "/dev/urandom"))
(allow file-read-metadata (literal "/dev" "/dev/stdin" "/dev/stdout" "/dev/stderr"))
(allow file-read* file-write-data file-ioctl (literal "/dev/null" "/dev/zero" "/dev/ptmx"))
(allow file-read* file-write-data (subpath "/dev/fd"))
(allow network-outbound (remote ip (param "PROXY")))
(allow system-socket (socket-domain AF_UNIX))
(allow network-bind network-inbound (local unix-socket (subpath (param "PRIVATE"))))
(allow network-outbound (remote unix-socket (subpath (param "PRIVATE"))))
"""
_LAST = """\
(allow file-read* file-write* (subpath (param "PRIVATE")))
(allow file-read-metadata (literal "/private" "/private/tmp"))
"""
_RULES = {
    "readable": "(allow file-read* (subpath {0}))",
    "link": "(allow file-read* (literal {0}))",
    # If the folder itself could be removed, a link could take its place.
    "writable": "(allow file-read* file-write* (subpath {0}))\n"
    "(deny file-write-unlink (literal {0}))",
    "private": "(deny file-read* file-write* (subpath {0}))",
    "hidden": "(deny file-read* file-write* (subpath {0}))",
}


class Seatbelt:
    fix = "One cannot start within another, so run threadle outside any sandbox."

    def __init__(self) -> None:
        if not os.access(PROGRAM, os.X_OK):
            raise Refused(Missing(f"a sandbox needs {PROGRAM}, which this macOS lacks."))
        self.program = PROGRAM

    def wrap(self, launch: Launch) -> tuple[list[str], dict[str, str]]:
        view, mounts = launch.view, list(launch.view.mounts())
        moved = {
            name: os.path.realpath(value)
            for name, value in launch.env.items()
            if value.startswith("/") and os.pathsep not in value and view.is_private(Path(value))
        }
        plan = {
            "folders": [str(path) for path, kind, _ in mounts if kind == "private"],
            "links": {
                str(path): os.path.realpath(path) if kind == "link" else source
                for path, kind, source in mounts
                if source and view.is_private(path.parent)
            },
            "files": {os.path.realpath(path): each.hex() for path, each in launch.files.items()},
            "env": dict(launch.env),
            "moved": moved,
        }
        argv = [
            *(*running("seatbelt_parent"), str(launch.report), " ".join(launch.hosts)),
            *(self.program, profile(view, launch.hosts), *launch.argv),
        ]
        return argv, {"PLAN": json.dumps(plan)}


def profile(view: View, hosts: Sequence[str]) -> str:
    """The last rule that fits decides, so deeper paths come later."""
    places = sorted(
        (path if kind == "link" else Path(source or path), kind)
        for path, kind, source in view.mounts()
    )
    rules = [_RULES[kind].format(_quoted(path)) for path, kind in places]
    shown = (path for path, kind in places if kind not in ("private", "hidden"))
    above = sorted({parent for path in shown for parent in path.parents})
    rules += [f"(allow file-read-metadata (literal {_quoted(path)}))" for path in above]
    for name, _, port in (host.rpartition(":") for host in hosts):
        if name in ("localhost", "127.0.0.1"):
            rules.append(f'(allow network-outbound (remote ip "localhost:{int(port)}"))')
            rules.append(f'(allow network-bind network-inbound (local ip "localhost:{int(port)}"))')
    return "\n".join([_BASE, *rules, _LAST])


def _quoted(path: Path) -> str:
    return '"{}"'.format(str(path).replace("\\", "\\\\").replace('"', '\\"'))
