"""Finds out whether this machine can confine a program, by trying."""

from __future__ import annotations

import select
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from threadle import App, Program, Refused, private_folder
from threadle.errors import Missing
from threadle.sdk.sandboxes import Area
from threadle_sandbox.machine import machine_view
from threadle_sandbox.sandbox import Sandbox
from threadle_sandbox.settings import SandboxSettings

_LIMIT_S = 60
_TRIAL = """\
import _socket, sys
own, read_only, hidden, port = sys.argv[1:]
for attempt in (
    lambda: open(read_only + "/new", "w"),
    lambda: print(open(hidden).read()),
    lambda: _socket.socket().connect(("127.0.0.1", int(port))),
):
    try:
        attempt()
    except OSError:
        pass
open(own + "/new", "w")
"""


def probe(app: App) -> str:
    """It judges by what has happened outside, and not by what the trial reports."""
    app.settings.section(SandboxSettings)
    with (
        tempfile.TemporaryDirectory(prefix="threadle-") as name,
        socket.create_server(("127.0.0.1", 0)) as listener,
    ):
        root = Path(name).resolve()
        own, read_only = private_folder(root / "own"), private_folder(root / "read-only")
        (hidden := root / "hidden").write_text("seen")
        (report := root / "report").touch()
        area = Area({own: own}, [read_only], [root], root / "cache")
        # Without the user's settings, which may open the very places that it tries.
        sandbox = Sandbox(machine_view(area.hidden), area, SandboxSettings(), report)
        targets = map(str, (own, read_only, hidden, listener.getsockname()[1]))
        trial = Program([sys.executable, "-I", "-S", "-c", _TRIAL, *targets], str(own))
        done = _run(sandbox, trial)
        leaks = {
            "a write": (read_only / "new").exists(),
            "a read": b"seen" in done.stdout,
            "a connection": bool(select.select([listener], [], [], 0)[0]),
        }
        if done.returncode or not (own / "new").exists():
            said = report.read_text().removeprefix("error ") or done.stderr.decode(errors="replace")
            raise _refusal(sandbox, said.strip()[-500:] or "it ran nothing")
        if passed := [what for what, has_passed in leaks.items() if has_passed]:
            raise _refusal(sandbox, f"it did not refuse {', '.join(passed)}")
    return f"{sandbox.tool.program} refused a write, a read and a connection"


def _run(sandbox: Sandbox, trial: Program) -> subprocess.CompletedProcess[bytes]:
    argv, cwd, env, *_ = sandbox.confine(trial)
    try:
        return subprocess.run(
            argv, cwd=cwd, env=env, input=b"", capture_output=True, timeout=_LIMIT_S
        )
    except subprocess.TimeoutExpired:
        raise _refusal(sandbox, f"it did not end within {_LIMIT_S} s") from None


def _refusal(sandbox: Sandbox, why: str) -> Refused:
    return Refused(Missing(f"a sandbox does not work on this machine ({why}). {sandbox.tool.fix}"))
