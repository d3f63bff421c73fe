"""`access` and `allowedTools` as Cursor's permissions, which it takes only from a config file."""

from __future__ import annotations

import contextlib
import json
import os
import re
import string
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from threadle import StepError
from threadle.agents.tool_rules import READ_ONLY_GIT, ToolRule
from threadle.graph.node_type import Access
from threadle_cursor.hooks import HOOK_FILES

_CONFIG = "cli-config.json"
_INITIALS = f"{string.ascii_letters}{string.digits}._"
_RUN_LATER = (*HOOK_FILES, ".cursor/cli.json", ".git/**")


def config_dir() -> Path:
    if chosen := os.environ.get("CURSOR_CONFIG_DIR"):
        return Path(chosen)
    xdg = os.environ.get("XDG_CONFIG_HOME")
    return Path(xdg, "cursor") if xdg else Path.home() / ".cursor"


def write_config(
    folder: Path,
    access: Access | None,
    allowed: Sequence[ToolRule],
    project: str = ".",
    scratch: str | None = None,
) -> list[str]:
    """Make `folder` a config folder for one call, and return remarks on what it cannot express.

    All but the config file are links to the user's own, so logins and chats stay where they are.
    """
    theirs = config_dir().absolute()
    config = _users_config(theirs / _CONFIG)
    rules = config.setdefault("permissions", {})
    allow = [] if access == "read" else rules.get("allow", [])
    deny = rules.get("deny", [])
    remarks = []
    for rule in [*(READ_ONLY_GIT if access else ()), *allowed]:
        if rule.is_edit and access in ("read", "ask"):
            remarks.append(f'{rule} is not granted: access is "{access}"')
        elif tokens := _tokens(rule):
            allow += tokens
        else:
            remarks.append(f"{rule} is not granted: Cursor has no such rule")
    if access:
        config["approvalMode"] = "allowlist"
        deny.append("Shell(git:*--output*)")
    if scratch:
        allow.append(f"Read({scratch}/**)")
    if access == "edit":
        allow += ["Write(**)", *([f"Write({scratch}/**)"] if scratch else [])]
        # Cursor loads a hook as soon as it is saved, and `git status` obeys git's config.
        deny += [f"Write({above}{name})" for name in _RUN_LATER for above in ("", "**/")]
        outside = _outside([project, scratch or project])
        deny += [f"Write({start}{rest})" for start in outside for rest in ("", "/**")]
    elif access:
        deny += ["Write(**)", "Write(/**)"]
    rules.update(allow=allow, deny=deny)

    (theirs / "chats").mkdir(parents=True, exist_ok=True)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for entry in theirs.iterdir():
        if entry.name != _CONFIG and not (folder / entry.name).is_symlink():
            (folder / entry.name).symlink_to(entry)
    (folder / _CONFIG).write_text(json.dumps(config))
    return remarks


def _outside(folders: list[str]) -> Iterator[str]:
    """Patterns for what lies beside these folders and beside each folder above them.

    A deny rule beats an allow rule and there is no negation, so `/**` would bar the project too.
    """
    ends = {end for each in folders for end in (Path(each).absolute(), Path(each).resolve())}
    chain = {folder for end in ends for folder in (end, *end.parents)}
    for parent in sorted(folder for folder in chain if not any(map(folder.is_relative_to, ends))):
        inner = {folder.name.lower() for folder in chain if parent in folder.parents[:1]}
        initials = [each for each in _INITIALS if each.lower() not in {name[0] for name in inner}]
        yield from (f"{parent / f'{initial}*'}" for initial in initials)
        with contextlib.suppress(OSError):
            for entry in sorted(parent.iterdir()):
                is_covered = entry.name[0] in initials or entry.name.lower() in inner
                if not is_covered and re.fullmatch(r"[\w .@+-]+", entry.name):
                    yield str(entry)


def _users_config(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except FileNotFoundError:
        return {"version": 1, "editor": {"vimMode": False}}
    except (OSError, ValueError, TypeError) as error:
        raise StepError(f"cannot read {path}: {error}. Mend or remove it.", retry=False) from error


def _tokens(rule: ToolRule) -> list[str]:
    if rule.tool == "Bash":
        command, _, arguments = (rule.pattern or "** *").partition(" ")
        if arguments == "*":
            return [f"Shell({command})"]
        # `Shell(make)` would allow any arguments, and `git:diff*` would allow `git difftool`.
        forms = dict.fromkeys([arguments.removesuffix(" *"), arguments]) if arguments else {}
        return [f"Shell({command}:{form})" for form in forms]
    if rule.tool == "Read" and rule.pattern and rule.pattern.startswith("//"):
        return [f"Read({rule.pattern[1:]})"]  # Cursor's absolute paths have one slash.
    if rule.is_edit or rule.tool == "Read":
        return [f"{'Write' if rule.is_edit else 'Read'}({rule.pattern or '**'})"]
    if rule.tool == "WebFetch":
        return [f"WebFetch({(rule.pattern or '*').removeprefix('domain:')})"]
    if rule.tool.startswith("mcp__"):
        server, _, tool = rule.tool.removeprefix("mcp__").partition("__")
        return [f"Mcp({server}:{tool or '*'})"]
    return []
