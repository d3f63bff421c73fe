"""What opencode has in a sandbox: copies of its config and one login, and this job's sessions."""

from __future__ import annotations

import contextlib
import functools
import json
import os
import re
from pathlib import Path
from typing import Any

from threadle import AgentRequest, SandboxNeeds
from threadle.graph.json_file import parse_jsonc_object
from threadle_opencode import project_files, store
from threadle_opencode.harmless_config import Json, merged
from threadle_opencode.relayed import RELAY
from threadle_opencode.step_limit import user_folder

_INSTRUCTIONS = (
    *("AGENTS.md", "agent", "agents", "command", "commands", "skill", "skills", "mode", "modes"),
)
_SWITCHES = ("OPENCODE_DISABLE_*", "OPENCODE_EXPERIMENTAL*", "OPENCODE_PERMISSION")
_MODEL_LISTS = ("https://models.dev", "https://models.opencode.ai")
_VENDORS = {
    "anthropic": ["api.anthropic.com"],
    "openai": ["api.openai.com", "chatgpt.com"],
    "google": ["generativelanguage.googleapis.com"],
    "openrouter": ["openrouter.ai"],
    "opencode": ["opencode.ai"],
}


def sandbox_needs(request: AgentRequest) -> SandboxNeeds:
    folder, data = user_folder().absolute(), store.data_folder().absolute()
    config = _users_config(folder)
    inline = _parsed(os.environ.get("OPENCODE_CONFIG_CONTENT", ""))
    vendor = str(request.model or merged(config, inline).get("model", "opencode")).partition("/")[0]
    # These hold the keys of other services.
    config.pop("mcp", None)
    config["provider"] = {k: v for k, v in config.get("provider", {}).items() if k == vendor}
    provider = merged(config, inline).get("provider", {}).get(vendor, {})
    own_url = provider.get("options", {}).get("baseURL") or provider.get("api")
    urls = [_filled(own_url)] if own_url else [f"https://{h}" for h in _VENDORS.get(vendor, ())]
    text, sessions = json.dumps(config), store.database_of(request).absolute()
    named = re.findall(r"\{file:([^{}]+)\}", text)
    return SandboxNeeds(
        readable=[
            Path(RELAY[-1]),
            *(folder / each for each in _INSTRUCTIONS),
            *(folder / Path(name).expanduser() for name in named),
        ],
        private=[folder, data],
        files={folder / "opencode.json": text.encode(), data / "auth.json": _login(data, vendor)},
        writable={sessions.parent: sessions.parent},
        variables=[
            *(*_SWITCHES, f"{vendor.upper().replace('-', '_')}_API_KEY", *provider.get("env", ())),
            *re.findall(r"\{env:(\w+)\}", json.dumps(provider)),
        ],
        env={
            "XDG_CONFIG_HOME": str(folder.parent),
            "XDG_DATA_HOME": str(data.parent),
            "OPENCODE_DB": str(sessions),
            "OPENCODE_DISABLE_AUTOUPDATE": "1",
        },
        urls=[*urls, *_MODEL_LISTS],
    )


def _users_config(folder: Path) -> Json:
    found = []
    for path in [*project_files.configs_in(folder), Path(os.environ.get("OPENCODE_CONFIG", ""))]:
        with contextlib.suppress(OSError, ValueError):
            found.append(project_files.read_config(path))
    return functools.reduce(merged, found, Json())


def _parsed(text: str) -> dict[str, Any]:
    with contextlib.suppress(ValueError):
        return parse_jsonc_object(text)
    return {}


def _filled(url: str) -> str:
    return re.sub(r"\{env:(\w+)\}", lambda named: os.environ.get(named[1], ""), url)


def _login(data: Path, vendor: str) -> bytes:
    """Never the refresh token: using it inside would void the one that the user has."""
    with contextlib.suppress(OSError):
        if isinstance(login := _parsed((data / "auth.json").read_text()).get(vendor), dict):
            return json.dumps(
                {vendor: login | {"refresh": ""} if "refresh" in login else login}
            ).encode()
    return b"{}"
