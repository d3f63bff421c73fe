"""The part of an untrusted project's configuration that can run nothing and send nothing away.

opencode can only ignore all of it, AGENTS.md included, so this part is given to it again inline.
"""

from __future__ import annotations

import contextlib
import glob
import json
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from threadle import AgentRequest
from threadle.agents.folder_trust import foreign_folders
from threadle.sdk.providers.agent_files import markdown_below
from threadle.sdk.repositories import up_to_repository_root
from threadle_opencode import project_files as files

Json = dict[str, Any]

_KEYS = {
    "model",
    "small_model",
    "default_agent",
    "enabled_providers",
    "disabled_providers",
    "permission",
    "compaction",
    "tool_output",
    "watcher",
    "subagent_depth",
}
_AGENT_KEYS = {
    "model",
    "variant",
    "mode",
    "permission",
    "disable",
    "hidden",
    "color",
    "steps",
    "maxSteps",
    "temperature",
    "top_p",
    "reasoningEffort",
    "textVerbosity",
}
_MODEL_OPTIONS = dict.fromkeys(("reasoningEffort", "reasoningSummary", "textVerbosity", "thinking"))
_PROVIDER = {
    **dict.fromkeys(("name", "whitelist", "blacklist")),
    "options": dict.fromkeys(("timeout", "chunkTimeout", "setCacheKey")),
    "models": {"*": {"name": None, "limit": None, "options": _MODEL_OPTIONS}},
}
"""What tunes a provider that the user has, with no address, key, package or price."""
AGENT_TEXTS = ("prompt", "description")
_WITHOUT_EFFECT = ("$schema", "name", "theme", "keybinds", "tui", "autoupdate", "command")
_RULE_FILES = ("AGENTS.md", "CLAUDE.md", "CONTEXT.md")
# opencode fills these in before it parses, so one can read a secret, or reshape the JSON.
_PLACEHOLDER = re.compile(r"\{(?:env|file):")


class HarmlessConfig:
    def __init__(self, directory: str) -> None:
        self.config: Json = {}
        """The config holds no placeholder, except within an agent's `AGENT_TEXTS`."""
        self.left_out: list[str] = []
        self.left_out_agents: dict[str, str] = {}
        """Where each is defined, by name."""
        self.models: list[str] = []
        """The models of the project's own providers."""
        self._providers: dict[str, Path] = {}
        self._unfilled: list[str] = []
        self.agent_sources: dict[str, Path] = {}
        here = Path(os.path.realpath(directory))
        self._folders = up_to_repository_root(here) or [here, *here.parents]
        foreign = [each for each in foreign_folders(directory) if each in self._folders]
        # The config may name files below this only. A repository can be the whole home folder.
        self._root = [here, *filter(files.has_config_in, foreign)][-1]
        self._take_rule_files()
        for folder in reversed(self._folders):
            self._take_configs(folder)
        for folder in foreign:
            self._take_own_folder(folder / files.OWN_FOLDER)

    def overruled_choices(self, request: AgentRequest, agent: str | None) -> Iterator[str]:
        """What is left out, although it decides where a prompt goes or what is forbidden."""
        yield from (
            f"{json_path} has {{env:…}} or {{file:…}} in it" for json_path in self._unfilled
        )
        agents = self.config.get("agent", {})
        own = agents.get(str(agent or self.config.get("default_agent", "build")), {})
        # A session goes on with its last model, not with the project's default.
        default = None if request.session else self.config.get("model")
        model = request.model or own.get("model") or default
        models = [model, *(each.get("model") for each in agents.values())]
        in_use = {str(each).partition("/")[0] for each in models}
        for name, path in self._providers.items():
            # With no model named, opencode may choose any provider.
            if name in in_use or not model:
                yield f'{path} sets up the provider "{name}"'

    def _take_rule_files(self) -> None:
        for name in _RULE_FILES:
            if found := list(filter(os.path.isfile, (each / name for each in self._folders))):
                self._add_instructions(found)
                return

    def _take_own_folder(self, own: Path) -> None:
        self._take_configs(own)
        self.left_out += map(str, files.scripts_in(own, "tool"))
        for kind, fixed in (("agent", {}), ("mode", {"mode": "primary"})):
            for folder in files.folders_of(own, kind):
                for path in markdown_below(folder):
                    agent = files.read_agent(path)
                    name = agent.get("name") if agent else None
                    name = name or path.relative_to(folder).with_suffix("")
                    self._take_agent(str(name), agent and agent | fixed, path)
        if skills := files.folders_of(own, "skill"):
            self._add_paths(self.config.setdefault("skills", {}), "paths", skills)

    def _take_configs(self, folder: Path) -> None:
        for path in files.configs_in(folder):
            try:
                config = files.read_config(path)
            except (OSError, ValueError):
                self.left_out.append(str(path))
                continue
            for key, value in _with_tools_as_rules(config).items():
                self._take_setting(key, value, path)

    def _take_setting(self, key: str, value: Any, path: Path) -> None:
        if key in ("agent", "mode") and isinstance(value, dict):
            for name, agent in value.items():
                self._take_agent(name, self._with_prompt_read(agent, path), path)
                if key == "mode" and name in self.agent_sources:
                    self.config["agent"][name]["mode"] = "primary"
        elif key == "instructions" and isinstance(value, list):
            for pattern in value:
                self._take_instructions(str(pattern), path)
        elif key in ("share", "formatter", "lsp", "snapshot") and value in (False, "disabled"):
            self.config[key] = value
        elif key == "provider" and isinstance(value, dict):
            for name, provider in value.items():
                self._take_provider(name, provider, path)
        elif key == "skills" and isinstance(value, dict) and isinstance(value.get("paths"), list):
            self._take_skills(value, path)
        else:
            self._keep(self.config, _KEYS, key, value, str(path))

    def _take_provider(self, name: str, provider: Any, path: Path) -> None:
        is_tuning = provider and _fits(provider, _PROVIDER)
        if is_tuning and not _PLACEHOLDER.search(json.dumps({name: provider})):
            self.config["provider"] = merged(self.config.get("provider"), {name: provider})
        else:
            self._providers[name] = path
            self.left_out.append(f'the "provider" {name} of {path}')
        match provider:
            case {"models": dict(models)}:
                self.models += [f"{name}/{model}" for model in models]

    def _take_skills(self, skills: Json, path: Path) -> None:
        self.left_out += [f'"skills.{key}" of {path}' for key in skills if key != "paths"]
        for name in map(str, skills["paths"]):
            folder = None if re.search(r"^~|\x00", name) else self._folders[0] / name
            inside = folder and Path(os.path.realpath(folder)).is_relative_to(self._root)
            if folder and inside and not any(files.scripted_markdown(folder)):
                self._add_paths(self.config.setdefault("skills", {}), "paths", [folder])
            else:
                self.left_out.append(f'the skills "{name}" in {path}')

    def _take_agent(self, name: str, agent: Any, path: Path) -> None:
        json_path = f'the agent "{name}" in {path}'
        if not isinstance(agent, dict) or _PLACEHOLDER.search(name):
            self.left_out.append(json_path)
            self.left_out_agents[name] = json_path
            return
        self.agent_sources[name] = path
        kept = self.config.setdefault("agent", {}).setdefault(name, {})
        for key, value in _with_tools_as_rules(agent).items():
            if key in AGENT_TEXTS and isinstance(value, str):
                kept[key] = value
            else:
                self._keep(kept, _AGENT_KEYS, key, value, json_path)

    def _with_prompt_read(self, agent: Any, path: Path) -> Any:
        def read(reference: re.Match[str]) -> str:
            if self._is_in_project(file := path.parent / reference[1]):
                with contextlib.suppress(OSError):
                    return files.read_text(file).strip()
            self.left_out.append(f"{reference[0]} in {path}")
            return ""

        match agent:
            case {"prompt": str(prompt)}:
                return agent | {"prompt": re.sub(r"\{file:([^}]+)\}", read, prompt)}
        return agent

    def _take_instructions(self, pattern: str, path: Path) -> None:
        from wcmatch.glob import DOTGLOB, GLOBSTAR, iglob

        if re.match(r"[/~]|https?:|.*\x00", pattern, re.S) or ".." in Path(pattern).parts:
            self.left_out.append(f'the instructions "{pattern}" in {path}')
            return
        for folder in self._folders[: self._folders.index(self._root) + 1]:
            names = iglob(pattern, root_dir=folder, flags=GLOBSTAR | DOTGLOB)
            self._add_instructions(sorted(filter(self._is_in_project, map(folder.joinpath, names))))

    def _add_instructions(self, paths: Iterable[Path]) -> None:
        # opencode takes the last part of each as a pattern.
        patterns = (path.with_name(glob.escape(path.name)) for path in paths)
        self._add_paths(self.config, "instructions", patterns)

    def _is_in_project(self, file: Path) -> bool:
        real = Path(os.path.realpath(file)) if os.path.isfile(file) else None  # noqa: PTH113
        return real is not None and real.is_relative_to(self._root)

    def _keep(self, into: Json, harmless: set[str], key: str, value: Any, json_path: str) -> None:
        if key in harmless and _PLACEHOLDER.search(json.dumps(value)):
            self._unfilled.append(f'"{key}" of {json_path}')
        elif key in harmless:
            into[key] = merged(into.get(key), value)
        elif key not in _WITHOUT_EFFECT:
            self.left_out.append(f'"{key}" of {json_path}')

    def _add_paths(self, into: Json, key: str, paths: Iterable[Path]) -> None:
        for path in map(str, paths):
            (self.left_out if _PLACEHOLDER.search(path) else into.setdefault(key, [])).append(path)


def _fits(value: Any, shape: Any) -> bool:
    """Whether it has only the keys of `shape`, where None is any value and "*" any key."""
    return shape is None or (
        isinstance(value, dict)
        and all(
            (key in shape or "*" in shape) and _fits(inner, shape.get(key, shape.get("*")))
            for key, inner in value.items()
        )
    )


def merged(below: Any, above: Any) -> Any:
    if not (isinstance(below, dict) and isinstance(above, dict)):
        return above
    return below | {key: merged(below.get(key), value) for key, value in above.items()}


def _with_tools_as_rules(scope: Json) -> Json:
    """Left in the older form, `tools` could put one of our rules ahead of the project's."""
    tools, rules = scope.get("tools"), scope.get("permission", {})
    if not isinstance(tools, dict):
        return scope
    older = {
        "edit" if tool in ("write", "patch") else tool: "allow" if is_on else "deny"
        for tool, is_on in tools.items()
    }
    return {k: v for k, v in scope.items() if k != "tools"} | {"permission": merged(older, rules)}
