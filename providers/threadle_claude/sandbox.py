"""What Claude Code has in a sandbox: copies of its settings, a login, and this job's sessions."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Mapping
from typing import Any

from threadle import AgentRequest, SandboxNeeds, StepError
from threadle_claude.billing import CLOUD_SWITCHES, billed, is_on
from threadle_claude.home import config_dir, managed_settings, read_json, state_file

_VARIABLES = (
    *("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL", "ANTHROPIC_MODEL"),
    *("ANTHROPIC_DEFAULT_*", "ANTHROPIC_CUSTOM_HEADERS", "ANTHROPIC_BEDROCK_*"),
    *("ANTHROPIC_VERTEX_*", "ANTHROPIC_FOUNDRY_*", "CLAUDE_CODE_*", "DISABLE_*"),
    *("MAX_THINKING_TOKENS", "API_TIMEOUT_MS", "BASH_DEFAULT_TIMEOUT_MS", "BASH_MAX_*"),
)
_INSTRUCTIONS = ("CLAUDE.md", "agents", "commands", "output-styles", "plugins", "rules", "skills")
# The rest has every project's history, and the keys of MCP servers.
_OF_STATE = ("oauthAccount", "primaryApiKey", "customApiKeyResponses", "hasCompletedOnboarding")


def sandbox_needs(request: AgentRequest) -> SandboxNeeds:
    home, name = config_dir().absolute(), f"threadle-{request.job_id}"
    settings = read_json(home / "settings.json")
    if "env" in settings:
        prefixes = tuple(each.removesuffix("*") for each in _VARIABLES)
        settings["env"] = {k: v for k, v in _env_of(settings).items() if k.startswith(prefixes)}
    state = {key: value for key, value in read_json(state_file()).items() if key in _OF_STATE}
    values = dict(
        billed(os.environ, [], prefer_api=request.settings.get("claudeBilling") == "api")[0]
    )
    for each in (settings, *map(read_json, managed_settings())):
        values |= _env_of(each)
    return SandboxNeeds(
        readable=[home / each for each in (*_INSTRUCTIONS, "hooks")],
        private=[home],
        files={
            home / "settings.json": json.dumps(settings).encode(),
            home / ".claude.json": json.dumps(state).encode(),
        },
        writable={home / "projects" / name: home / "projects" / name},
        variables=_VARIABLES,
        env={
            "CLAUDE_CONFIG_DIR": str(home),
            "CLAUDE_CODE_PROJECT_DIR_NAME": name,
            "CLAUDE_CODE_TMPDIR": "/tmp",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            # Without it, root may not have full access.
            "IS_SANDBOX": "1",
            **({} if settings.get("apiKeyHelper") else _login(values)),
        },
        urls=[values.get("ANTHROPIC_BASE_URL") or "https://api.anthropic.com"],
    )


def _env_of(settings: Mapping[str, Any]) -> dict[str, str]:
    env = settings.get("env")
    return {name: str(value) for name, value in env.items()} if isinstance(env, dict) else {}


def _login(values: Mapping[str, str]) -> dict[str, str]:
    """Never the refresh token: using it inside would void the one that the user has."""
    others = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")
    if any(map(values.get, others)) or any(is_on(values.get(name)) for name in CLOUD_SWITCHES):
        return {}
    match read_json(config_dir() / ".credentials.json").get("claudeAiOauth"):
        case {"expiresAt": int(expires_ms)} if expires_ms / 1000 < time.time():
            raise StepError(
                "Claude Code's login has expired, and a sandbox may not renew it. Use `claude` "
                "once, and resume; or put a token from `claude setup-token` in "
                "CLAUDE_CODE_OAUTH_TOKEN.",
                retry=False,
            )
        case {"accessToken": str(token)}:
            return {"CLAUDE_CODE_OAUTH_TOKEN": token}
    return {}
