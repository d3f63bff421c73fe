"""What Gemini CLI has in a sandbox: copies of its settings and login, and this job's chats."""

from __future__ import annotations

import contextlib
import json
import os
import re
from pathlib import Path

from threadle import AgentRequest, SandboxNeeds, StepError
from threadle.graph.json_file import parse_jsonc_object
from threadle_acp.gemini.reader import gemini_folder

_VARIABLES = (
    *("GEMINI_API_KEY", "GEMINI_MODEL", "GEMINI_DEFAULT_AUTH_TYPE", "GEMINI_CLI_TRUST_WORKSPACE"),
    *("GOOGLE_API_KEY", "GOOGLE_GENAI_*", "GOOGLE_GEMINI_BASE_URL", "GOOGLE_VERTEX_BASE_URL"),
    *("GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_PROJECT_ID", "GOOGLE_CLOUD_LOCATION"),
)
_INSTRUCTIONS = ("GEMINI.md", "agents", "commands", "policies", "skills")
# These hold other services' keys, or name places that a sandbox does not have.
_LEFT_OUT = ("mcpServers", "telemetry")
_OF_GOOGLE_LOGIN = ("cloudcode-pa.googleapis.com", "oauth2.googleapis.com")


def sandbox_needs(request: AgentRequest) -> SandboxNeeds:
    home, name = gemini_folder(), re.sub(r"[^a-z0-9]", "-", f"threadle-{request.job_id}".lower())
    settings = {key: value for key, value in _settings(home).items() if key not in _LEFT_OUT}
    # It would call home to count the use and to look for updates, and be refused.
    for section, off in (
        ("privacy", {"usageStatisticsEnabled": False}),
        ("general", {"enableAutoUpdate": False, "enableAutoUpdateNotification": False}),
    ):
        settings[section] = {**_section(settings, section), **off}
    files = {
        home / "settings.json": json.dumps(settings).encode(),
        # It keeps a folder's chats under the name that this gives.
        home / "projects.json": json.dumps({"projects": {request.directory: name}}).encode(),
    }
    env = _own_variables(home)
    values = {**env, **os.environ}
    method = _section(_section(settings, "security"), "auth").get("selectedType")
    if method == "oauth-personal":
        # Google does not replace a refresh token when it is used, so the user's stays valid.
        with contextlib.suppress(OSError):
            files[home / "oauth_creds.json"] = (home / "oauth_creds.json").read_bytes()
        urls = [f"https://{host}" for host in _OF_GOOGLE_LOGIN]
    elif method == "vertex-ai":
        urls = [values.get("GOOGLE_VERTEX_BASE_URL") or "https://aiplatform.googleapis.com"]
    else:
        urls = [values.get("GOOGLE_GEMINI_BASE_URL") or "https://generativelanguage.googleapis.com"]
    chats = home / "tmp" / name / "chats"
    return SandboxNeeds(
        readable=[*(home / each for each in _INSTRUCTIONS), Path.home() / ".agents/skills"],
        private=[home],
        files=files,
        writable={chats: chats},
        variables=_VARIABLES,
        env={**env, "GEMINI_CLI_HOME": str(home.parent)},
        urls=urls,
    )


def _settings(home: Path) -> dict[str, object]:
    try:
        return parse_jsonc_object((home / "settings.json").read_text("utf-8-sig"))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:
        raise StepError(f"cannot read {home / 'settings.json'}: {error}", retry=False) from None


def _section(settings: dict[str, object], name: str) -> dict[str, object]:
    section = settings.get(name)
    return section if isinstance(section, dict) else {}


def _own_variables(home: Path) -> dict[str, str]:
    """Its manual has users put the key into this file, which may hold other keys too."""
    try:
        text = (home / ".env").read_text("utf-8-sig")
    except (OSError, ValueError):
        return {}
    pairs = re.findall(r"""^\s*(?:export\s+)?(\w+)\s*=\s*["']?([^\s"'#]+)""", text, re.M)
    prefixes = tuple(each.removesuffix("*") for each in _VARIABLES)
    return {k: v for k, v in pairs if k.startswith(prefixes) and k not in os.environ}
