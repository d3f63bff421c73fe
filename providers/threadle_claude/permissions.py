"""`access` and `allowedTools` as Claude Code's flags. It allows read-only git by itself."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from threadle.graph.node_type import Access
from threadle_claude.home import config_dir, project_settings, read_json, settings_in_force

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
            "permissions": {"allow": allowed, "deny": [*_WRITING_TOOLS, *users_bans(directory)]},
            "sandbox": {"autoAllowBashIfSandboxed": False},
        }
        flags += ["--disallowedTools", ",".join(_WRITING_TOOLS)]
        flags += ["--managed-settings", json.dumps(policy)]
    return flags


def users_bans(directory: str) -> Iterator[str]:
    """The deny and ask rules, which would be void along with the rest of their files."""
    files = [(config_dir(), config_dir() / "settings.json")]
    for folder in [Path(directory), *Path(directory).parents]:
        files += [(folder, path) for path in project_settings(folder)]
    for root, path in files:
        match read_json(path):
            case {"permissions": dict(rules)}:
                lists = (rules.get(kind) for kind in ("deny", "ask"))
                for rule in [rule for each in lists if isinstance(each, list) for rule in each]:
                    # One leading slash is relative to where the rule stood; two are absolute.
                    relative = re.match(r"(Read|Edit|Write)\(/(?!/)(.*)", str(rule))
                    yield f"{relative[1]}(/{root}/{relative[2]}" if relative else str(rule)


def allows_skills(allowed: Sequence[str], directory: str) -> bool:
    """Whether the node's rules or the user's own may let a skill run with no question."""
    rules = list(allowed)
    for path in [config_dir() / "settings.json", *settings_in_force(directory)]:
        match read_json(path):
            case {"permissions": {"allow": list(own)}}:
                rules += own
    return any(str(rule).startswith("Skill") for rule in rules)
