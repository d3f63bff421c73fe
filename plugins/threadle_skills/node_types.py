"""The types `skill` and `rules`. Every run imports this; the rest loads when a graph has one."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any, Literal

import attrs

from threadle import Above, Look, NodeType, Picker, config
from threadle.nodes import Wires

if TYPE_CHECKING:
    from threadle import Setup, Step, Value
    from threadle_skills.preflight import Prepared


@config
class RulesConfig:
    name: str = ""
    """The file, such as AGENTS.md (in a terminal: `threadle skills rules` lists them)."""
    path: str = ""
    """Picks one of the files that were found. Any other path is passed over for the name."""
    source: str | None = None
    """Of several with this name, prefer the one whose source holds this text."""


@config
class SkillConfig:
    name: str = ""
    """The skill's folder name (in a terminal: `threadle skills` lists them)."""
    mode: Literal["inject", "invoke"] = "inject"
    """inject passes the skill's text on; invoke has an agent carry it out on the input."""
    provider: str | None = None
    """For invoke: a provider's id, or auto. claude-code if not set."""
    model: str | None = None
    """For invoke. default is the CLI's own choice."""
    access: Literal["read", "edit", "full"] | None = None
    """For invoke: look only, change the project's files, or do anything with no sandbox."""
    allowed_tools: list[str] = attrs.field(factory=list)
    """For invoke: rules such as Bash(pytest:*), beside the skill's own allowed-tools."""
    timeout_ms: Annotated[int, Above(0)] | None = None
    """For invoke: how long the agent may take."""
    path: str = ""
    """Picks one of the files that were found. Any other path is passed over for the name."""
    origin: Literal["project", "custom", "imported", "global"] | None = None
    """Of several with this name, prefer one from here."""
    source: str | None = None
    """Of several with this name, prefer the one whose source holds this text."""
    description: str | None = None
    """Only shown."""
    auto_invoke: bool | None = None
    """Only shown. Change it on the skill itself (in a terminal: `threadle skills toggle`)."""
    shadowed_by: str | None = None
    """Only shown: the source of a skill with this name that comes first."""


def _prepare_skill(config: SkillConfig, setup: Setup) -> Prepared:
    from threadle_skills.preflight import prepare_skill

    return prepare_skill(config, setup)


def _prepare_rules(config: RulesConfig, setup: Setup) -> Prepared:
    from threadle_skills.preflight import prepare_rules

    return prepare_rules(config, setup)


async def _run(prepared: Prepared, step: Step) -> Value | str:
    from threadle_skills.running import run

    return await run(prepared, step)


def _title(prepared: Prepared) -> str:
    return prepared.artifact.name


def _complete(data: dict[str, Any]) -> dict[str, Any]:
    return {"name": "", "path": "", **data}


def _pickers(route: str, palette: str, *more_keys: str) -> dict[str, Picker]:
    fills = {key: key for key in ("name", "path", "source", *more_keys)}
    detail = ("error", "source", "description")
    return {"name": Picker(route, fills, detail=detail, palette=palette)}


SKILL = NodeType(
    "skill",
    "Passes a skill's instructions on, or has an agent carry them out on its input.",
    SkillConfig,
    _run,
    _prepare_skill,
    title=_title,
    outputs=("err",),
    pure=True,
    wires=Wires(max_in=1),
    complete=_complete,
    look=Look(
        *("Skill", "★", "Agents"),
        card=("name", "mode"),
        advanced=(
            "timeoutMs",
            "path",
            "origin",
            "source",
            "description",
            "autoInvoke",
            "shadowedBy",
        ),
        pickers=_pickers("/api/skills", "Skills", "origin"),
    ),
)

RULES = NodeType(
    "rules",
    "Passes on a rules file, such as CLAUDE.md or AGENTS.md, so that any agent can follow it.",
    RulesConfig,
    _run,
    _prepare_rules,
    title=_title,
    pure=True,
    wires=Wires(max_in=0, never_feeds=("output",)),
    complete=_complete,
    look=Look(
        *("Rules", "§", "Agents"),
        card=("name",),
        advanced=("path", "source"),
        pickers=_pickers("/api/rules/files", "Rules"),
    ),
)
