"""Decides who pays for a call. Left alone, Claude Code prefers a stray API key to the login."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from threadle_claude.home import config_dir, managed_settings, read_json, state_file

_KEY = "ANTHROPIC_API_KEY"
_CLOUDS = ("BEDROCK", "VERTEX", "FOUNDRY", "MANTLE", "ANTHROPIC_AWS", "ANTHROPIC_GOOGLE_CLOUD")
CLOUD_SWITCHES = tuple(f"CLAUDE_CODE_USE_{cloud}" for cloud in _CLOUDS)


def is_on(value: object) -> bool:
    return str(value).strip().lower() in ("1", "true", "yes", "on")


def billed(
    env: Mapping[str, str], project_settings: Sequence[Path], *, prefer_api: bool
) -> tuple[Mapping[str, str], str]:
    """The environment for the call, and who pays in words. The files come strongest first."""
    values, places, helper = dict(env), dict[str, str](), None
    # Claude Code copies the `env` of each file over its environment.
    weakest_first = [state_file(), config_dir() / "settings.json", *reversed(project_settings)]
    for path in [*weakest_first, *managed_settings()]:
        settings = read_json(path)
        if isinstance(variables := settings.get("env"), dict):
            values |= {name: str(value) for name, value in variables.items()}
            places |= dict.fromkeys(variables, f", set in {path}")
        if settings.get("apiKeyHelper") and path != state_file():
            helper = f"the key from apiKeyHelper in {path}"

    # These outrank both the key and the login, and nobody has one set by accident.
    others = [name for name in CLOUD_SWITCHES if is_on(values.get(name))]
    others += filter(values.get, ["ANTHROPIC_AUTH_TOKEN"])
    if others:
        return env, f"the account behind {others[0]}{places.get(others[0], '')}"
    login = "the Claude subscription login" if _has_login(values) else None
    without_key = helper or login or "Claude Code's own sign-in"
    if not values.get(_KEY):
        lacks_key = prefer_api and not helper
        return env, without_key + lacks_key * f" (claudeBilling is api, but {_KEY} is not set)"
    if _KEY in places:
        return env, f"the API key in {_KEY}{places[_KEY]}"
    if prefer_api:
        return env, f"the API key in {_KEY} (claudeBilling is api)"
    if not login:
        return env, f"the API key in {_KEY} (there is no subscription login)"
    return (
        {name: value for name, value in env.items() if name != _KEY},
        f"{without_key} ({_KEY} is ignored; set claudeBilling to api to use it)",
    )


def _has_login(env: Mapping[str, str]) -> bool:
    if env.get("CLAUDE_CODE_OAUTH_TOKEN"):
        return True
    # The token is in the keychain there; only the account is in a file.
    if sys.platform == "darwin" and read_json(state_file()).get("oauthAccount"):
        return True
    return bool(read_json(config_dir() / ".credentials.json").get("claudeAiOauth"))
