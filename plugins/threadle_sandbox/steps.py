"""Confines one step's work, and tells the user what was refused."""

from __future__ import annotations

import os
import stat
from collections.abc import Awaitable, Callable
from pathlib import Path

from threadle import Step, StepError, Value, private_folder
from threadle.process.confinement import confining
from threadle.sdk.sandboxes import Area
from threadle_sandbox.machine import machine_view
from threadle_sandbox.refusals import Refusal, attached, refused_paths, tell, tool_output
from threadle_sandbox.sandbox import Sandbox
from threadle_sandbox.settings import SandboxSettings


class _Machine:
    """One for each run, since it takes a look through /etc and PATH."""

    def __init__(self, hidden: list[Path]) -> None:
        self.view = machine_view(hidden)

    def close(self) -> None:
        """It holds nothing open."""


async def run(step: Step, area: Area, work: Callable[[], Awaitable[Value | None]]) -> Value | None:
    hidden = [step.app.home, *area.hidden]
    machine = step.shared((_Machine, *hidden), lambda: _Machine(hidden))
    folder = step.run.journal.folder(step.job_id)
    # A resume finds it again, along with the program that a crash has left.
    report = private_folder(folder / "sandbox") / step.key.fingerprint
    if scratch := step.run.scratch:
        area = area._replace(writable={**area.writable, scratch: private_folder(scratch)})
    sandbox = Sandbox(machine.view, area, step.app.settings.section(SandboxSettings), report)
    try:
        with confining(sandbox.confine):
            value = await work()
    except StepError as error:
        _conclude(step, sandbox, report, str(error))
        raise
    texts = [value.text or "", *(value.ports or {}).values()] if value else []
    refusals = _conclude(step, sandbox, report, "\n".join(map(str, texts)))
    return attached(step, value, refusals) if value and refusals else value


def _conclude(step: Step, sandbox: Sandbox, report: Path, output: str) -> list[Refusal]:
    """Raises if a program never began, which must not pass for that program's own failure."""
    for store in sandbox.stores:
        _remove_all_but_files(store)
    lines = report.read_text(encoding="utf-8").splitlines() if report.exists() else []
    report.unlink(missing_ok=True)
    notes = [line.partition(" ")[::2] for line in dict.fromkeys(lines)]
    refusals = [Refusal("host", host, "sandboxHosts") for kind, host in notes if kind == "host"]
    calls = [each for each in step.run.calls.values() if each.fingerprint == step.key.fingerprint]
    streams = [tool_output(Path(call.request.folder)) for call in calls[-1:]]
    refusals += refused_paths("\n".join([*streams, output]), sandbox.view)
    tell(step, refusals)
    for why in (text for kind, text in notes if kind == "error"):
        fix = "If it is outside the sandbox, add its folder to the setting sandboxReadable."
        if not why.startswith("cannot start"):
            fix = "`threadle check` tries one."
        raise StepError(f"in its sandbox: {why or 'it has ended'}. {fix}", retry=False)
    return refusals


def _remove_all_but_files(store: Path) -> None:
    """Transcripts are read outside, where a link among them would lead to other files."""
    for parent, folders, files in os.walk(store):
        for path in (Path(parent, name) for name in (*folders, *files)):
            if os.path.lexists(path) and not _is_plain(path):
                path.unlink(missing_ok=True)


def _is_plain(path: Path) -> bool:
    try:
        return stat.S_IFMT(path.lstat().st_mode) in (stat.S_IFREG, stat.S_IFDIR)
    except OSError:
        return True
