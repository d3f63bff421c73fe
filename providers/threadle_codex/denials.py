"""Finds what the sandbox refused. Codex has no event for it: only the tool's output tells."""

from __future__ import annotations

import contextlib
import json
import re
from typing import Any

from threadle import Denied

_SANDBOX_ERROR = r"(?im)(read-only file system|operation not permitted)([:,].*| \(.*)?$"
_SHOWS_TEXT = r"\s*(cat|git (diff|grep|log|show)|grep|head|nl|rg|sed -n|tail) [^>;&|]*"


def denial(call: dict[str, Any], output: Any) -> Denied | None:
    """Take a rollout's tool call and its output."""
    text = output if isinstance(output, str) else "\n".join(b.get("text", "") for b in output)
    command = str(call.get("input") or call.get("arguments"))
    with contextlib.suppress(ValueError, LookupError, TypeError):
        command = str(json.loads(command)["cmd"])
    # One that was rejected "by user" went to a gate, and has been reported from there.
    if "*** Begin Patch" in command and re.search("patch rejected(?! by user)", text):
        files = re.findall(r"^\*\*\* \w+ File: (.*)", command, re.MULTILINE)
        return Denied("apply_patch", ", ".join(files), is_edit=True)
    # A command that only prints a file is merely showing such words.
    failed = re.search(r"(exited with code|Exit code:) [1-9]", text)
    if (failed or not re.fullmatch(_SHOWS_TEXT, command)) and re.search(_SANDBOX_ERROR, text):
        return Denied("shell", command, is_edit=False)
    return None
