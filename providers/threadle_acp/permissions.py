"""Decides which of an agent's requests `access` and `allowedTools` grant without asking anyone."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import urlsplit

from threadle import AgentRequest
from threadle.agents.tool_rules import READ_ONLY_GIT, ToolRule
from threadle_acp.tool_calls import ToolCall

# What would run or write something that the command's words do not show.
_HIDDEN = re.compile(r"[$`<>(){}\\\n\r]")
_SEPARATORS = ("&&", "||", ";", "|")
_GIT_ESCAPES = ("--out", "--ext-diff", "--no-index")
# A shell may expand this to `..`.
_DOT_GLOB = re.compile(r"(^|/)\.[*?\[]")


def is_granted(call: ToolCall, request: AgentRequest, config_names: Sequence[str]) -> bool:
    """`config_names` are the files of a project from which the agent may start programs."""
    if request.access == "full":
        return True
    rules = [ToolRule.parse(rule) for rule in request.allowed_tools]
    if call.is_edit:
        may_edit = (_may_edit(path, request, rules, config_names) for path in call.paths)
        return request.access != "read" and bool(call.paths) and all(may_edit)
    if call.kind == "execute":
        return _may_run(call.command, request, [rule for rule in rules if rule.tool == "Bash"])
    if call.kind in ("read", "search") and call.paths:
        reads = [rule for rule in rules if rule.tool == "Read"]
        return all(
            _inside(path, request) is not None or _is_named(path, request, reads)
            for path in call.paths
        )
    if call.kind == "fetch":
        host = urlsplit(str(call.argument("url") or "")).hostname
        return any(rule in (("WebFetch", None), ("WebFetch", f"domain:{host}")) for rule in rules)
    name = call.mcp_name
    return any(name and _fits(name, rule.tool, f"{rule.tool}__*") for rule in rules)


def _may_edit(
    path: str, request: AgentRequest, rules: list[ToolRule], config_names: Sequence[str]
) -> bool:
    inside = _inside(path, request)
    is_closed = inside is None or any(
        f"/{name}/".lower() in f"/{inside}/".lower() for name in (".git", *config_names)
    )
    if request.access == "edit" and not is_closed:
        return True
    edits = [rule for rule in rules if rule.is_edit and (rule.pattern or not is_closed)]
    return (inside is None or not is_closed) and _is_named(path, request, edits)


def _inside(path: str, request: AgentRequest) -> Path | None:
    """The path from the project or the scratch folder, if it is in one of them."""
    real = _real(request.directory, os.path.expanduser(path))  # noqa: PTH111 (never raises)
    roots = (_real(root) for root in (request.directory, request.scratch) if root)
    return next((real.relative_to(root) for root in roots if real.is_relative_to(root)), None)


def _is_named(path: str, request: AgentRequest, rules: list[ToolRule]) -> bool:
    from wcmatch import glob

    def rooted(pattern: str) -> str:
        if pattern.startswith("//"):
            return pattern[1:]
        root = Path.home() if pattern.startswith("~/") else request.directory
        rest = re.sub(r"^[~.]?/", "", pattern)
        return f"{glob.escape(str(_real(root)))}/{rest}"

    real, flags = str(_real(request.directory, path)), glob.GLOBSTAR | glob.DOTGLOB
    return any(not r.pattern or glob.globmatch(real, rooted(r.pattern), flags=flags) for r in rules)


def _may_run(command: str | None, request: AgentRequest, rules: list[ToolRule]) -> bool:
    if any(rule.pattern is None for rule in rules):
        return True
    parts = _simple_commands(re.sub(r" 2>&1(?=\s|$)", "", command or ""))
    return bool(parts) and all(_is_allowed(words, request, rules) for words in parts)


def _simple_commands(command: str) -> list[list[str]]:
    """The words of each; none if the command is more than a plain list or pipeline."""
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        words = [] if _HIDDEN.search(command) else list(lexer)
    except ValueError:
        return []
    parts: list[list[str]] = [[]]
    for word in words:
        if word in _SEPARATORS:
            parts.append([])
        elif word and not word.strip("&|;"):
            return []
        else:
            parts[-1].append(word)
    return parts if all(parts) else []


def _is_allowed(words: list[str], request: AgentRequest, rules: list[ToolRule]) -> bool:
    # Given a path outside the repository, `git diff` shows any file, as with --no-index.
    only_looks = not any(
        word.startswith(_GIT_ESCAPES) or _DOT_GLOB.search(word) or _inside(word, request) is None
        for word in words
    )
    patterns = (rule.pattern or "" for rule in (*rules, *(READ_ONLY_GIT if only_looks else ())))
    # A space inside a word must not pass for one between words.
    text = " ".join(word.replace(" ", "\0") for word in words)
    return any(_fits(text, pattern, pattern.removesuffix(" *")) for pattern in patterns)


def _fits(text: str, *patterns: str) -> bool:
    return any(fnmatchcase(text, re.sub(r"[\[?]", r"[\g<0>]", each)) for each in patterns)


def _real(*parts: str | Path) -> Path:
    return Path(os.path.realpath(Path(*parts)))
