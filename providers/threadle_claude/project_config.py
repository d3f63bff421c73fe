"""The part of an untrusted project's configuration that can run nothing and send nothing away.

With `-p`, Claude Code skips its own question about trust. So a call is pointed at a copy of this
part with `--project-config-root`. `CLAUDE.md` and rules are still read from the project.
"""

from __future__ import annotations

import contextlib
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from threadle.agents.folder_trust import foreign_folders
from threadle.sdk.front_matter import FrontMatter, as_mapping
from threadle.sdk.providers.agent_files import markdown_below
from threadle.sdk.repositories import up_to_repository_root
from threadle_claude.home import project_settings, read_json, settings_in_force
from threadle_claude.permissions import users_bans

# Lists of what is safe: a key that is new may name a program, or an address that gets the key.
_SETTINGS = {
    "$schema",
    "model",
    "fallbackModel",
    "availableModels",
    "agent",
    "effortLevel",
    "language",
    "alwaysThinkingEnabled",
    "showThinkingSummaries",
    "outputStyle",
    "autoCompactEnabled",
    "attribution",
    "includeCoAuthoredBy",
    "includeGitInstructions",
    "respectGitignore",
    "claudeMdExcludes",
    "autoMemoryEnabled",
    "skillOverrides",
    "skillListingBudgetFraction",
    "disableSkillShellExecution",
    "disabledMcpjsonServers",
    "deniedMcpServers",
    "companyAnnouncements",
    "spinnerTipsEnabled",
    "spinnerVerbs",
    "showTurnDuration",
}
_VARIABLES = re.compile(
    r"\w*(MAX_\w+_TOKENS|_TIMEOUT|_TIMEOUT_MS|_MAX_OUTPUT_LENGTH)|ANTHROPIC_\w*MODEL|DISABLE_\w+"
    r"|CLAUDE_CODE_(SUBAGENT_MODEL|EFFORT_LEVEL|EXPERIMENTAL_AGENT_TEAMS|ENABLE_TASKS"
    r"|DISABLE_(NONESSENTIAL_TRAFFIC|AUTO_MEMORY|ADAPTIVE_THINKING|1M_CONTEXT|BACKGROUND_TASKS))"
    r"|CLAUDE_(AUTOCOMPACT_PCT_OVERRIDE|BASH_MAINTAIN_PROJECT_WORKING_DIR)|ENABLE_TOOL_SEARCH"
    r"|CI|TZ|LANG|(NO|FORCE)_COLOR|NODE_ENV|RUST_(LOG|BACKTRACE)"
    r"|PYTHON(UTF8|UNBUFFERED|DONTWRITEBYTECODE)"
)
_FOR_MCP_JSON = ("enableAllProjectMcpServers", "enabledMcpjsonServers")
_MODES = ("default", "plan", "dontAsk", "acceptEdits")
_FIELDS = {
    "name",
    "description",
    "when_to_use",
    "model",
    "effort",
    "tools",
    "disallowedTools",
    "disallowed-tools",
    "skills",
    "maxTurns",
    "color",
    "background",
    "memory",
    "isolation",
    "argument-hint",
    "arguments",
    "disable-model-invocation",
    "user-invocable",
    "paths",
    "context",
    "agent",
    "keep-coding-instructions",
    "omitClaudeMd",
}
_ACTIVE_FIELDS = ("hooks", "mcpServers", "allowed-tools", "permissionMode")
_SKILLS = "skills/*/SKILL.md"
_MARKDOWN_FOLDERS = ("agents", "commands", "output-styles")


class ProjectConfig:
    def __init__(self, directory: str, *, allows_skills: bool) -> None:
        """Read the project's config. Only with `allows_skills` does Claude Code run a skill that
        has hooks or allow rules."""
        self.left_out: list[str] = []
        """What a call leaves out. If that is nothing, the project's own files can be used."""
        self._directory = directory
        self._settings = _no_settings()
        self._servers: list[str] = []
        self._documents: dict[Path, tuple[Path, FrontMatter]] = {}
        foreign = foreign_folders(directory)
        in_force = settings_in_force(directory)
        for folder in reversed(foreign):
            for path in filter(os.path.exists, project_settings(folder)):
                self._take_settings(path, self._settings if path in in_force else _no_settings())
        for path in filter(os.path.exists, (folder / ".mcp.json" for folder in foreign)):
            self.left_out.append(str(path))
            servers = read_json(path).get("mcpServers")
            self._servers += servers if isinstance(servers, dict) else ()
        for folder in config_folders(directory):
            self._take_documents(folder)
        if allows_skills:
            for path, document in documents(_nested_skills(directory)):
                self.left_out += _active_parts(path, document)

    def write(self, root: Path) -> None:
        self._settings["permissions"]["deny"] = list(users_bans(self._directory))
        # Claude Code looks above `root` too, where the project may be.
        settings = self._settings | {"disabledMcpjsonServers": self._servers}
        (root / ".git").mkdir(mode=0o700, parents=True, exist_ok=True)
        texts = {Path("settings.json"): json.dumps(settings)}
        texts |= {name: _harmless_text(*each) for name, each in self._documents.items()}
        for name, text in texts.items():
            (path := root / ".claude" / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, "utf-8", errors="replace")

    def _take_settings(self, path: Path, into: dict[str, Any]) -> None:
        try:
            settings = dict(json.loads(path.read_bytes()) if path.is_file() else {})
        except (OSError, ValueError, TypeError, RecursionError):
            self.left_out.append(str(path))  # Claude Code may make more of it.
            return
        for key, value in settings.items():
            if key == "env" and isinstance(value, dict):
                kept = {name: each for name, each in value.items() if _VARIABLES.fullmatch(name)}
                into["env"] |= kept
                self.left_out += [f"{name} of {path}" for name in value if name not in kept]
            elif key == "permissions":
                # Claude Code itself ignores a project's allow rules until it is trusted there.
                if isinstance(value, dict) and value.get("defaultMode") in _MODES:
                    into[key]["defaultMode"] = value["defaultMode"]
            elif key in _SETTINGS:
                into[key] = value
            elif key not in _FOR_MCP_JSON and value not in ({}, []):
                self.left_out.append(f'"{key}" of {path}')

    def _take_documents(self, folder: Path) -> None:
        others = (path for name in _MARKDOWN_FOLDERS for path in markdown_below(folder / name))
        for path, document in documents([*folder.glob(_SKILLS), *others]):
            self._documents.setdefault(path.relative_to(folder), (path, document))
            self.left_out += _active_parts(path, document)


def _active_parts(path: Path, document: FrontMatter) -> list[str]:
    parts = [f'"{key}" of {path}' for key in _ACTIVE_FIELDS if key in document.fields]
    unread = [f"the front matter of {path} that is no `key: value`"]
    return parts + unread * document.has_unread


def _nested_skills(directory: str) -> Iterator[Path]:
    """Claude Code loads these once the agent has read a file beside them."""
    for folder, inner, _ in os.walk(directory):
        if ".claude" in inner and folder != directory:
            yield from Path(folder, ".claude").glob(_SKILLS)
        inner[:] = [name for name in inner if name != ".git"]


def _no_settings() -> dict[str, Any]:
    return {"env": {}, "permissions": {}}


def config_folders(directory: str) -> list[Path]:
    """The `.claude` folders that have a project's agents and skills, nearest first."""
    foreign = foreign_folders(directory)
    in_project = up_to_repository_root(Path(os.path.realpath(directory))) or foreign
    return [folder / ".claude" for folder in foreign if folder in in_project]


def documents(paths: Iterable[Path]) -> Iterator[tuple[Path, FrontMatter]]:
    for path in filter(os.path.isfile, sorted(paths)):
        with contextlib.suppress(OSError):
            yield path, FrontMatter.of(path.read_text("utf-8-sig", errors="replace"))


def _harmless_text(path: Path, document: FrontMatter) -> str:
    fields, body = {k: v for k, v in document.fields.items() if k in _FIELDS}, document.body
    if path.name == "SKILL.md":
        body = body.replace("${CLAUDE_SKILL_DIR}", str(path.parent))
        body += f"\n\nThis skill's other files are not in its base directory, but in {path.parent}"
    return as_markdown(fields, body)


def as_markdown(fields: Mapping[str, str], body: str) -> str:
    """Each value is written as one line of JSON, so that none can hold another field."""
    lines = (f"{key}: {json.dumps(_plain(source))}\n" for key, source in fields.items())
    # Claude Code ends the front matter at three dashes anywhere.
    return "---\n" + "".join(lines).replace("---", r"-\u002d-") + "---\n" + body


def _plain(source: str) -> object:
    """A scalar or a list of them; anything else is taken as text."""
    parsed = as_mapping(f"value:{source}\n", typed=True) or {}
    value = parsed.get("value")
    parts = value if isinstance(value, list) else [value]
    is_plain = value is None or all(isinstance(part, str | int | float) for part in parts)
    return value if is_plain and len(parsed) == 1 else source.strip()
