"""What a sandbox has refused, for the log, the job's summary and the next gate."""

from __future__ import annotations

import contextlib
import os
import re
from pathlib import Path
from typing import Any, NamedTuple

from threadle import App, Evidence, Step, Value, each_attached
from threadle_sandbox.view import View

KEY = "sandbox"
_MOST = 50
_LOOKED_AT_CHARS = 1_000_000
_COMPLAINT = re.compile(
    r"ead-only file system|o such file|nonexistent|EROFS|ENOENT|ion not permitted"
)
_PATH = re.compile(r"(?<![\w/.])(/[\w.@+-]+){2,}")
# A sandbox has its own, so a miss there is no refusal.
_OWN = ("/proc/", "/dev/")


class Refusal(NamedTuple):
    kind: str
    subject: str
    setting: str

    def __str__(self) -> str:
        return f"{self.subject} (the setting {self.setting} can allow it)"


def refused_paths(output: str, view: View) -> list[Refusal]:
    """The kernel reports none, so these are the paths that a program has complained of."""
    found: dict[str, str] = {}
    for line in filter(_COMPLAINT.search, dict.fromkeys(output[-_LOOKED_AT_CHARS:].splitlines())):
        is_write = "read-only" in line.lower() or "EROFS" in line
        # A line may begin with the name of the program that complains.
        for path in [match[0] for match in _PATH.finditer(line)][-1:]:
            if path.startswith(_OWN):
                continue
            with contextlib.suppress(OSError):
                shown = view.shows(Path(path))
                if is_write and shown != "writable":
                    found[path] = "sandboxWritable"
                elif not shown and os.path.lexists(path):
                    found[path] = "sandboxReadable"
    return [Refusal("path", path, setting) for path, setting in found.items()][:_MOST]


def tool_output(folder: Path) -> str:
    """An agent's last words seldom name what was refused, but its stream has its tools' results."""
    try:
        with (folder / "stdout").open("rb") as file:
            file.seek(max(0, os.fstat(file.fileno()).st_size - _LOOKED_AT_CHARS))
            stream = file.read(_LOOKED_AT_CHARS).decode(errors="replace")
    except OSError:
        return ""
    return stream.replace("\\n", "\n").replace('","', "\n")


def tell(step: Step, refusals: list[Refusal]) -> None:
    for refusal in refusals:
        step.log(f"⚠ {step.title}: the sandbox refused {refusal}")
        denial = {"node": step.node.id, "tool": refusal.kind, "detail": str(refusal)}
        step.run.writer.record("denial", ascii((step.node.id, refusal.subject)), denial)


def attached(step: Step, value: Value, refusals: list[Refusal]) -> Value:
    """Along with those of the steps before it."""
    attachments = dict(value.attachments or {})
    before = each_attached(attachments[KEY]) if KEY in attachments else []
    lines = [line for each in before for line in each["refused"]]
    lines += [f"{step.title}: {refusal}" for refusal in refusals]
    attachments[KEY] = {"refused": list(dict.fromkeys(lines))[-_MOST:]}
    return value._replace(attachments=attachments)


async def describe(app: App, attachment: Any) -> list[Evidence]:
    return [Evidence("text", "Refused by the sandbox", "\n".join(attachment["refused"]))]
