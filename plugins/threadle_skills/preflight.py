"""Finds and reads a node's file, and declares what it would do, before anything is spent."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from threadle import AgentSpec, NotFound, Refused, Setup
from threadle.agents.tool_rules import ToolRule
from threadle.engine.plan import UntrustedCode
from threadle.errors import Missing
from threadle.sdk.front_matter import FrontMatter
from threadle_skills.artifact import Artifact, Kind, supporting_files
from threadle_skills.discovery import discover
from threadle_skills.lookup import by_name, by_path, is_called
from threadle_skills.node_configs import RulesConfig, SkillConfig
from threadle_skills.placeholders import with_variables
from threadle_skills.prompts import folder_variables, inline_commands

_DEFAULT_PROVIDER = "claude-code"
_NOWHERE = Path(os.devnull, "not-found")
_NOT_APPLIED = ("agent", "context", "disallowed-tools", "effort", "hooks", "model")


class Prepared(NamedTuple):
    artifact: Artifact
    text: str


def prepare_rules(config: RulesConfig, setup: Setup) -> Prepared:
    return _inject(_read(setup, "rules", config, None), setup)


def prepare_skill(config: SkillConfig, setup: Setup) -> Prepared:
    if config.mode == "inject":
        return _inject(_read(setup, "skill", config, config.origin), setup)
    spec = AgentSpec(
        config.provider or _DEFAULT_PROVIDER,
        model=config.model or None,
        access=config.access,
        allowed_tools=tuple(config.allowed_tools),
        timeout_ms=config.timeout_ms,
    )
    try:
        prepared = _read(setup, "skill", config, config.origin)
        granted = _declare(prepared, setup, takes_own_tools=config.access != "read")
    except Refused:
        # Whoever confirms an import must see this call, even before the skill is installed.
        setup.executes(f'invokes the skill "{config.name or config.path}"')
        setup.use_agent(spec)
        raise
    setup.use_agent(spec._replace(allowed_tools=(*spec.allowed_tools, *granted)))
    return prepared


def _read(
    setup: Setup, kind: Kind, config: SkillConfig | RulesConfig, origin: str | None
) -> Prepared:
    if not (config.name.strip() or config.path):
        raise Refused(f"it names no {kind}. Set data.name, or mute the node.")
    directory = setup.options.directory
    found = setup.shared((discover, kind), lambda: discover(setup.app, directory, kind))
    chosen = by_path(found, config.path, directory)
    if not (chosen or config.name.strip()):
        why = f'data.path "{config.path}" is no {kind} file that was found here. Set data.name.'
        raise Refused(Missing(why))
    try:
        artifact = chosen or by_name(found, kind, config.name, origin, config.source)
    except NotFound as error:
        why = error.args[0]
        if not (setup.is_rehearsal and isinstance(why, Missing)):
            raise Refused(why) from None
        setup.warn(f"a real run would be refused: {why}")
        stand_in = Artifact(kind, config.name, _NOWHERE, "project", "project", "dry run")
        return Prepared(stand_in, f"[dry run] This stands in for the {kind} file.")
    if config.path and not chosen:
        setup.warn(f"data.path is no {kind} file of this project, so it takes {artifact.path}")
    if chosen and config.name and not is_called(chosen, config.name):
        setup.warn(f'data.path picks {chosen.path}, not "{config.name}". Clear it to go by name.')
    text = setup.shared(artifact, artifact.text)
    if not text.strip():
        setup.warn(f"{artifact.path} is empty")
    return Prepared(artifact, text)


def _inject(prepared: Prepared, setup: Setup) -> Prepared:
    if prepared.artifact.scope == "global":
        setup.reads(f"{prepared.artifact.path}, which is outside the project")
    return prepared


def _declare(prepared: Prepared, setup: Setup, *, takes_own_tools: bool) -> list[str]:
    """Returns the tool rules that the skill needs."""
    skill, front = prepared.artifact, FrontMatter.of(prepared.text)
    if not front.body.strip():
        raise Refused(f"{skill.path} has no instructions to carry out. Write them in its body.")
    if keys := [key for key in _NOT_APPLIED if (front.source(key) or "").strip()]:
        setup.warn(f"{', '.join(keys)} in {skill.path}: not applied; the node's settings hold")
    if inline_commands(front.body):
        setup.warn(f"the agent runs the ! commands of {skill.path}, if its access allows them")
    files = list(supporting_files(skill.path))
    digest = code = setup.shared((_digest, skill), lambda: _digest(prepared, files))
    now, first = setup.options.directory, setup.options.first_directory
    if skill.scope == "project" and first and first != now:
        # The hash covers paths. A finished step is known again by those that it had then.
        code = _digest(prepared, files, lambda path: _moved(path, now, first))
    own = _own_tools(skill, front, setup.options.directory) if takes_own_tools else []
    untrusted = None
    if own and skill.scope == "project":
        why = f"the project's skill {skill.path} allows itself tools, and is new or has changed"
        untrusted = UntrustedCode(why, digest)
    what = f'invokes the skill "{skill.name}" in {skill.path}'
    setup.executes(what, code=code, stranger=untrusted)
    return [*own, *(_folder_rules(skill, setup) if files else ())]


def _folder_rules(skill: Artifact, setup: Setup) -> list[str]:
    """An unattended agent is denied what lies outside its directory, which may be a worktree."""
    folders = dict.fromkeys(map(str, [skill.path.parent, skill.path.parent.resolve()]))
    # Such a character would end the rule or widen it.
    if any(re.search(r"[()\[\]{}*?\\\n]", folder) for folder in folders):
        setup.warn(f"no rule can name {skill.path.parent}, so the agent may be denied its files")
        return []
    return [f"Read(/{folder}/**)" for folder in folders]


def _own_tools(skill: Artifact, front: FrontMatter, directory: str) -> list[str]:
    rules = front.words("allowed-tools")
    for rule in rules:
        try:
            ToolRule.parse(rule)
        except ValueError as error:
            raise Refused(f"allowed-tools in {skill.path}: {error}") from None
    return [with_variables(rule, folder_variables(skill, directory)) for rule in rules]


def _moved(path: Path, source: str, target: str) -> Path:
    return Path(os.path.normpath(Path(target, os.path.relpath(path, source))))


def _digest(prepared: Prepared, files: list[Path], place_of: Callable[[Path], Path] = Path) -> str:
    whole = hashlib.sha256(ascii((str(place_of(prepared.artifact.path)), prepared.text)).encode())
    for path in files:
        with contextlib.suppress(OSError), path.open("rb") as file:
            whole.update(bytes(place_of(path)) + hashlib.file_digest(file, "sha256").digest())
    return whole.hexdigest()
