"""Finds what the sandbox refused. Codex has no event for it: only the tool's output tells."""

from __future__ import annotations

import contextlib
import json
import re
from typing import Any

from threadle import Denied

_SANDBOX_ERROR = r"(?i)(read-only file system|operation not permitted)(:.*| \(.*)?$"
_WRITES_A_FILE = (
    r"(?<![0-9>=-])>>?\s*(?!&|/dev/)[^\s>]|(^|[;&|]\s*)(cp|mkdir|mv|rm|sed -i|tee|touch)\b"
)


def denial(call: dict[str, Any], output: Any, *, read_only: bool) -> Denied | None:
    """Take a rollout's tool call and its output; `read_only` says so of the sandbox."""
    text = output if isinstance(output, str) else "\n".join(b.get("text", "") for b in output)
    command = str(call.get("input") or call.get("arguments"))
    with contextlib.suppress(ValueError, LookupError, TypeError):
        command = str(json.loads(command)["cmd"])
    if "*** Begin Patch" in command and "patch rejected" in text:
        files = re.findall(r"^\*\*\* \w+ File: (.*)", command, re.MULTILINE)
        return Denied("apply_patch", ", ".join(files), is_edit=True)
    writes = bool(re.search(_WRITES_A_FILE, command))
    # A command that went well and wrote nothing is merely showing such words.
    failed = writes or re.search(r"(exited with code|Exit code:) [1-9]", text)
    if failed and re.search(_SANDBOX_ERROR, text, re.MULTILINE):
        # Codex often edits through the shell. A sandbox that may write refuses only other places.
        return Denied("shell", command, is_edit=writes and read_only)
    return None
