"""What Codex has in a sandbox: copies of its config and login, and this job's sessions."""

from __future__ import annotations

import contextlib
import json
import tomllib
from pathlib import Path
from typing import Any

from threadle import AgentRequest, SandboxNeeds, StepError
from threadle_codex.rollouts import sessions_dir, sessions_of

_VARIABLES = ("OPENAI_API_KEY", "CODEX_API_KEY", "OPENAI_ORGANIZATION", "OPENAI_PROJECT")
_INSTRUCTIONS = ("AGENTS.md", "AGENTS.override.md", "agents", "prompts", "rules", "skills")
# These hold other services' keys, or name places that a sandbox does not have.
_LEFT_OUT = (
    "mcp_servers",
    "projects",
    "shell_environment_policy",
    "otel",
    "sqlite_home",
    "log_dir",
)
_VENDOR = {"openai_base_url": "https://api.openai.com", "chatgpt_base_url": "https://chatgpt.com"}


def sandbox_needs(request: AgentRequest) -> SandboxNeeds:
    home = sessions_dir().absolute().parent
    config = {key: value for key, value in _config(home).items() if key not in _LEFT_OUT}
    chosen = config.get("model_provider", "openai")
    provider = config.get("model_providers", {}).get(chosen, {})
    config["model_providers"] = {chosen: provider} if provider else {}
    files = {home / "config.toml": _toml(config).encode()}
    variables = [*filter(None, [provider.get("env_key")])]
    variables += provider.get("env_http_headers", {}).values()
    if not provider or provider.get("requires_openai_auth"):
        variables += _VARIABLES
        files |= _login(home / "auth.json")
    vendor = [config.get(key, usual) for key, usual in _VENDOR.items()]
    return SandboxNeeds(
        readable=[*(home / each for each in _INSTRUCTIONS), Path.home() / ".agents/skills"],
        private=[home],
        files=files,
        writable={home / "sessions": sessions_of(request).absolute()},
        variables=variables,
        env={"CODEX_HOME": str(home)},
        urls=[provider["base_url"]] if "base_url" in provider else vendor,
    )


def _config(home: Path) -> dict[str, Any]:
    try:
        return tomllib.loads((home / "config.toml").read_text("utf-8-sig"))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:
        raise StepError(f"cannot read {home / 'config.toml'}: {error}", retry=False) from None


def _login(path: Path) -> dict[Path, bytes]:
    """Never the refresh token: using it inside would void the one that the user has."""
    with contextlib.suppress(OSError, ValueError):
        if isinstance(login := json.loads(path.read_bytes()), dict):
            if isinstance(login.get("tokens"), dict):
                login["tokens"]["refresh_token"] = ""
            return {path: json.dumps(login).encode()}
    return {}


def _toml(value: Any, *, is_top: bool = True) -> str:
    if isinstance(value, dict):
        pairs = [f"{_toml(key)} = {_toml(each, is_top=False)}" for key, each in value.items()]
        return "\n".join(pairs) if is_top else f"{{{', '.join(pairs)}}}"
    if isinstance(value, list):
        return f"[{', '.join(_toml(each, is_top=False) for each in value)}]"
    return json.dumps(value, ensure_ascii=False, default=str)
