"""`access` and `allowedTools` as Claude Code's flags. It allows read-only git by itself."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from threadle import Access
from threadle_claude.home import config_dir, read_json

# Not `plan` for reading: it exits 1 after a denied command.
_MODES = {"read": "dontAsk", "ask": "default", "edit": "acceptEdits", "full": "bypassPermissions"}
_WRITING_TOOLS = ("Edit", "Write", "NotebookEdit", "EnterWorktree")


def permission_flags(access: Access | None, allowed: Sequence[str], directory: str) -> list[str]:
    flags = ["--permission-mode", _MODES[access]] if access else []
    if allowed:
        flags += ["--allowedTools", *allowed]
    if access == "read":
        # A user's `allow: ["Bash"]` would let the shell write. This policy voids all rules but
        # its own and, unlike `--setting-sources`, keeps CLAUDE.md, agents and other settings.
        policy = {
            "allowManagedPermissionRulesOnly": True,
            "permissions": {"allow": allowed, "deny": [*_WRITING_TOOLS, *_users_bans(directory)]},
            "sandbox": {"autoAllowBashIfSandboxed": False},
        }
        flags += ["--disallowedTools", ",".join(_WRITING_TOOLS)]
        flags += ["--managed-settings", json.dumps(policy)]
    return flags


def _users_bans(directory: str) -> Iterator[str]:
    """The deny and ask rules that the policy would void along with the allow rules."""
    files = [(config_dir(), config_dir() / "settings.json")]
    for folder in [Path(directory), *Path(directory).parents]:
        files += [(folder, folder / f".claude/settings{kind}.json") for kind in ("", ".local")]
    for root, path in files:
        match read_json(path):
            case {"permissions": dict(rules)}:
                for rule in [*(rules.get("deny") or ()), *(rules.get("ask") or ())]:
                    # One leading slash is relative to where the rule stood; two are absolute.
                    relative = re.match(r"Read\(/(?!/)(.*)", str(rule))
                    yield f"Read(/{root}/{relative[1]}" if relative else str(rule)
