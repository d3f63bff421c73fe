"""`access` and `allowedTools` as opencode's permission rules.

The last rule that matches wins. Configs are merged key by key, and a key that the user has
too stays in its old place. So our keys end in `*`: they are new, and come after all of theirs.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from threadle.agents.tool_rules import READ_ONLY_GIT, ToolRule
from threadle.graph.node_type import Access

Rules = dict[str, dict[str, str]]

_DENY = {"*": "deny"}
# Given a path outside the repository, `git diff` shows any file.
_DIFFS_OUTSIDE = [
    f"git diff*{sign}*" for sign in (" /", "'/", '"/', " ~", "../", "$", "--no-index")
]
# What an agent writes there would be run by the next call, or by its own `git status`.
_RUN_LATER = (
    ".opencode/*",
    "opencode.json*",
    ".claude/skills/*",
    ".agents/skills/*",
    ".git",
    ".git/*",
)
_SAME_NAME = ("Glob", "Grep", "Read", "Skill", "Task", "WebFetch", "WebSearch")


def permission_rules(
    access: Access | None,
    allowed: Sequence[ToolRule],
    scratch: str | None = None,
    may_ask: bool = False,
) -> tuple[Rules, list[str]]:
    """The rules, and remarks on what they cannot express."""
    if access == "full":
        return {}, []
    closed = "ask" if may_ask else "deny"
    rules = _limits(access, closed) if access else {}
    remarks = []
    for rule in allowed:
        if rule.is_edit and access == "read":
            remarks.append(f'{rule} is not granted: access is "read"')
        elif folder := _readable_folder(rule):
            rules.setdefault("external_directory*", {})[f"/{folder}/*"] = "allow"
            # That opens it to edits too. They are matched by their path from the repository,
            # or from / where there is none.
            rules.setdefault("edit*", {}).update({"../*": "deny", f"{folder}/*": "deny"})
        elif grant := _grant(rule):
            rules.setdefault(grant[0], {})[grant[1]] = "allow"
        else:
            remarks.append(f"{rule} is not granted: opencode has no such rule")
    if scratch:
        rules.setdefault("external_directory*", {})[f"{scratch}/*"] = "allow"
        if access == "edit":
            job, name = Path(scratch).parts[-2:]
            rules.setdefault("edit*", {})[f"*/{job}/{name}/*"] = "allow"
    if access in ("ask", "edit"):
        for pattern in _RUN_LATER:
            for anywhere in (pattern, f"*/{pattern}"):
                rules.setdefault("edit*", {}).setdefault(anywhere, "deny")
    if access and ToolRule("Bash") not in allowed:
        shell = rules["bash*"]
        commands = [pattern for pattern, action in shell.items() if action == "allow"]
        # An allowed command must not become a way to write any file; `2>&1` alone is harmless.
        shell["*>*"] = closed
        shell |= {f"{command.removesuffix(' *')} *2>&1": "allow" for command in commands}
        shell |= {"*>*>*": closed, "git *--output*": closed}
        shell |= dict.fromkeys(_DIFFS_OUTSIDE, closed)
    return rules, remarks


def _limits(access: Access, closed: str) -> Rules:
    """`closed` is the action for what the access does not cover."""
    rules = {
        # MCP tools are named server_tool. This also bars paths outside the project.
        "*_*": {"*": closed},
        "webfetch*": {"*": closed},
        "websearch*": {"*": closed},
        "bash*": {"*": closed} | {str(rule.pattern): "allow" for rule in READ_ONLY_GIT},
    }
    if closed == "ask":
        # They match the first rule, and would let the agent change its own mode.
        rules |= {"plan_enter*": dict(_DENY), "plan_exit*": dict(_DENY)}
    if access == "edit":
        # `--auto` would approve opencode's own question about these files.
        rules["read*"] = {"*.env": closed, "*.env.*": closed, "*.env.example": "allow"}
    else:
        # A subagent has rules of its own. An edit is asked for, not denied, under "ask":
        # a denied tool is hidden, and the model would answer as if it had nothing to do.
        rules |= {"task*": dict(_DENY), "edit*": {"*": "deny" if access == "read" else "ask"}}
    return rules


def _readable_folder(rule: ToolRule) -> str | None:
    """The folder of `Read(//FOLDER/**)`, which is absolute, without its first slash."""
    found = re.fullmatch(r"Read\(//([^*?]+)/\*\*\)", str(rule))
    return found[1] if found else None


def _grant(rule: ToolRule) -> tuple[str, str] | None:
    """The permission and the pattern that allow what `rule` does, if there are such."""
    if rule.tool == "Bash":
        return "bash*", rule.pattern or "*"
    if rule.is_edit:
        # In opencode `*` crosses folders, so only a whole tree or one file means the same.
        path = (rule.pattern or "**").removeprefix("./").replace("**", "\0")
        return None if "*" in path else ("edit*", path.replace("\0", "*"))
    if rule.pattern:
        return None
    if rule.tool.startswith("mcp__"):
        server, _, tool = rule.tool.removeprefix("mcp__").partition("__")
        return f"{server}_{tool or '*'}", "*"
    name = "Task" if rule.tool == "Agent" else rule.tool
    return (f"{name.lower()}*", "*") if name in _SAME_NAME else None
