"""The types `skill` and `rules`. Every run imports this; the rest loads when a graph has one."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from threadle import Look, NodeType, Picker
from threadle.graph.node_type import Wires
from threadle_skills.node_configs import RulesConfig, SkillConfig

if TYPE_CHECKING:
    from threadle import Setup, Step, Value
    from threadle_skills.preflight import Prepared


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
        name="Skill",
        glyph="★",
        category="Agents",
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
        name="Rules",
        glyph="§",
        category="Agents",
        card=("name",),
        advanced=("path", "source"),
        pickers=_pickers("/api/rules/files", "Rules"),
    ),
)
