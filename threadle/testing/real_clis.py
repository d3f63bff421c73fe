"""An environment in which the real agent CLIs know only a mock model."""

from __future__ import annotations

import json
from pathlib import Path

PROGRAMS = {
    "claude-code": "claude",
    "opencode": "opencode",
    "codex": "codex",
    "gemini": "gemini",
    "copilot": "copilot",
}
"""The CLI of each provider that can be pointed at a mock model."""

MODELS = {
    "claude-code": "claude-sonnet-4-5",
    "opencode": "anthropic/claude-sonnet-4-5",
    "codex": "mock-model",
    "gemini": "gemini-2.5-pro",
    "copilot": "claude-sonnet-4-5",
}
"""A model that each of them accepts here."""

_NO_CALLS_HOME = (
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL",
    "DISABLE_AUTOUPDATER",
    "DISABLE_ERROR_REPORTING",
    "DISABLE_TELEMETRY",
    "DO_NOT_TRACK",
    "OPENCODE_DISABLE_AUTOUPDATE",
    "OPENCODE_DISABLE_DEFAULT_PLUGINS",
    "OPENCODE_DISABLE_LSP_DOWNLOAD",
    "OPENCODE_DISABLE_MODELS_FETCH",
    "OPENCODE_DISABLE_SHARE",
)

_GEMINI_SETTINGS = {
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False, "maxAttempts": 1},
    "model": {"name": MODELS["gemini"]},
    "privacy": {"usageStatisticsEnabled": False},
    "security": {"auth": {"selectedType": "gemini-api-key"}},
}

_CODEX_CONFIG = """\
model = "{model}"
model_provider = "mock"
web_search = "disabled"
check_for_update_on_startup = false

[analytics]
enabled = false

[feedback]
enabled = false

[otel]
metrics_exporter = "none"

[features]
api_key_model_discovery = false
apps = false
daemon_auto_start = false
daemon_updates = false
plugins = false
remote_plugin = false

[model_providers.mock]
name = "mock"
wire_api = "responses"
base_url = "{url}/v1"
env_key = "MOCK_MODEL_KEY"
request_max_retries = 0
stream_max_retries = 0
"""


def scratch_environment(root: Path, url: str, path: str) -> dict[str, str]:
    """Make a home under `root`, and return the whole environment for the model at `url`.

    Nothing is inherited but `path`, so no real key or login can be reached. Claude Code and
    Codex do not retry here, which keeps failures fast and requests countable.
    """
    home = root / "home"
    folders = {
        "HOME": home,
        "TMPDIR": root / "tmp",
        "CLAUDE_CODE_TMPDIR": root / "tmp",
        "CLAUDE_CONFIG_DIR": home / ".claude",
        "CODEX_HOME": home / ".codex",
        "XDG_CACHE_HOME": home / ".cache",
        "XDG_CONFIG_HOME": home / ".config",
        "XDG_DATA_HOME": home / ".local/share",
        "XDG_STATE_HOME": home / ".local/state",
        "XDG_RUNTIME_DIR": root / "run",
    }
    for folder in [*folders.values(), home / ".config/opencode", home / ".gemini"]:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    opencode = {
        "model": MODELS["opencode"],
        "enabled_providers": ["anthropic"],
        "provider": {"anthropic": {"options": {"baseURL": f"{url}/v1", "apiKey": "dummy"}}},
    }
    (home / ".config/opencode/opencode.json").write_text(json.dumps(opencode))
    (home / ".codex/config.toml").write_text(_CODEX_CONFIG.format(model=MODELS["codex"], url=url))
    (home / ".gemini/settings.json").write_text(json.dumps(_GEMINI_SETTINGS))
    return {
        "PATH": path,
        "LANG": "C.UTF-8",
        "SHELL": "/bin/bash",
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": "dummy",
        "MOCK_MODEL_KEY": "dummy",
        "GEMINI_API_KEY": "dummy",
        "GOOGLE_GEMINI_BASE_URL": url,
        "COPILOT_OFFLINE": "true",
        "COPILOT_PROVIDER_TYPE": "anthropic",
        "COPILOT_PROVIDER_BASE_URL": url,
        "COPILOT_PROVIDER_API_KEY": "dummy",
        "COPILOT_MODEL": MODELS["copilot"],
        "CLAUDE_CODE_MAX_RETRIES": "0",
        "AWS_EC2_METADATA_DISABLED": "true",
        "npm_config_offline": "true",
        **dict.fromkeys(_NO_CALLS_HOME, "1"),
        **{name: str(folder) for name, folder in folders.items()},
    }
