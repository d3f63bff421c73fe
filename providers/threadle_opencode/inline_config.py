"""What a call tells opencode through its environment, on top of the user's own config files."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any

from threadle import AgentRequest, StepError
from threadle.sdk.providers.mcp_servers import wrapped_command
from threadle_opencode.harmless_config import AGENT_TEXTS, Json, merged
from threadle_opencode.permissions import Rules

_INLINE_CONFIG = "OPENCODE_CONFIG_CONTENT"
_CALL_FOLDER = "THREADLE_CALL_FOLDER"


def call_environment(
    request: AgentRequest, agent: str | None, rules: Rules, project: Json | None
) -> tuple[dict[str, str], dict[str, str]]:
    """The variables, and the files for the call. `project` replaces the project's own config."""
    texts = _move_texts_to_files(project or {})
    users = _users_config()
    config = merged(project or {}, users)
    if project and "instructions" in project and isinstance(users.get("instructions"), list):
        config["instructions"] = project["instructions"] + users["instructions"]
    # Otherwise a refused question ends the run with no answer.
    config.setdefault("experimental", {})["continue_loop_on_deny"] = True
    agents = config.setdefault("agent", {})
    # opencode records that agent's model call nowhere, so nothing could count it.
    agents["title"] = {"disable": True}
    if agent:
        # An unknown agent falls back to the default one; this makes that fail before any work.
        config["default_agent"] = agent
    if rules:
        if agent:
            agents.setdefault(agent, {})
        for scope in [config, *agents.values()]:
            scope["permission"] = _ending_with(scope.get("permission"), rules)
    if not request.may_ask:
        # `opencode run` sees to this only in sessions that it has begun, and would wait for ever.
        config["permission"] = _ending_with(config.get("permission"), {"question*": {"*": "deny"}})
    if request.system:
        texts["system.md"] = request.system.encode(errors="replace").decode()
        path = str(Path(request.folder, "system.md").absolute())
        config["instructions"] = [*config.get("instructions", ()), path]
    secrets = _add_servers(config, request)
    env = {**os.environ, **secrets, _INLINE_CONFIG: json.dumps(config)}
    if project is not None:
        env |= {
            "OPENCODE_DISABLE_PROJECT_CONFIG": "1",
            _CALL_FOLDER: str(Path(request.folder).absolute()),
        }
    return env, texts


def _add_servers(config: Json, request: AgentRequest) -> dict[str, str]:
    """Returns the variables that they need."""
    env: dict[str, str] = {}
    for server in request.mcp_servers:
        entry: Json = {"type": "remote", "url": server.url, "headers": dict(server.headers)}
        if server.transport == "stdio":
            command, variables = wrapped_command(server, f"THREADLE_MCP_{len(env)}")
            entry = {"type": "local", "command": command}
            env |= variables
        config.setdefault("mcp", {})[server.name] = {**entry, "enabled": True}
    return env


def _users_config() -> Json:
    try:
        return dict(json.loads(os.environ.get(_INLINE_CONFIG) or "{}"))
    except (ValueError, TypeError) as error:
        raise StepError(f"{_INLINE_CONFIG} must be a JSON object: {error}", retry=False) from error


def _ending_with(theirs: Any, ours: Rules) -> Json:
    before = theirs if isinstance(theirs, dict) else {"*": theirs} if theirs else {}
    return {key: rule for key, rule in before.items() if key not in ours} | ours


def _move_texts_to_files(project: Json) -> dict[str, str]:
    """A variable holds 128 KiB at most, and placeholders in a file stay text."""
    texts: dict[str, str] = {}
    for number, agent in enumerate(project.get("agent", {}).values()):
        for key in agent.keys() & AGENT_TEXTS:
            name = f"agent-{number}-{key}.md"
            texts[name] = agent[key].encode(errors="replace").decode()
            agent[key] = f"{{file:{{env:{_CALL_FOLDER}}}/{name}}}"
    return texts
