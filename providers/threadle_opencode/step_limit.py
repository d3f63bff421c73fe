"""Finds an agent's `steps`. At that step opencode has it sum up, and reports an ordinary end."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import Iterator
from pathlib import Path

from threadle.graph.json_file import parse_jsonc_object
from threadle.sdk.providers.agent_files import markdown_below
from threadle_opencode import project_files as files
from threadle_opencode.harmless_config import Json, merged


def user_folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "opencode")


def step_limit(agent: str | None, project: Json) -> int | None:
    config = functools.reduce(merged, [*_users_configs(), project], Json())
    with contextlib.suppress(ValueError):
        config = merged(config, parse_jsonc_object(os.environ.get("OPENCODE_CONFIG_CONTENT", "")))
    agents = config.get("agent")
    name = agent or str(config.get("default_agent", "build"))
    match agents.get(name) if isinstance(agents, dict) else None:
        case {"steps": int(limit)} | {"maxSteps": int(limit)}:
            return limit
    return None


def _users_configs() -> Iterator[Json]:
    """Weakest first."""
    for path in [*files.configs_in(user_folder()), Path(os.environ.get("OPENCODE_CONFIG", ""))]:
        with contextlib.suppress(OSError, ValueError):
            yield files.read_config(path)
    for folder in files.folders_of(user_folder(), "agent"):
        for path in markdown_below(folder):
            if fields := files.read_agent(path):
                name = fields.get("name") or path.relative_to(folder).with_suffix("")
                yield {"agent": {str(name): fields}}
