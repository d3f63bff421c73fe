"""What Copilot CLI has in a sandbox: a copy of its settings, a key, and this job's sessions."""

from __future__ import annotations

import contextlib
import os
from pathlib import Path

from threadle import AgentRequest, SandboxNeeds, StepError
from threadle_acp.copilot.reader import OF_SANDBOXES, copilot_folder

_VARIABLES = (
    *("COPILOT_PROVIDER_*", "COPILOT_MODEL", "COPILOT_OFFLINE", "COPILOT_AUTO_TIER"),
    *("COPILOT_ALLOW_ALL", "COPILOT_CUSTOM_INSTRUCTIONS_DIRS", "COPILOT_PKG_CACHE_HOME"),
)
_INSTRUCTIONS = ("copilot-instructions.md", "instructions", "agents", "hooks", "skills")
_TOKEN = "COPILOT_GITHUB_TOKEN"


def sandbox_needs(request: AgentRequest) -> SandboxNeeds:
    home, files = copilot_folder(), {}
    # Not config.json, which may hold the user's login.
    with contextlib.suppress(OSError):
        files[home / "settings.json"] = (home / "settings.json").read_bytes()
    env = {"COPILOT_HOME": str(home), "COPILOT_AUTO_UPDATE": "false"}
    if own_model := os.environ.get("COPILOT_PROVIDER_BASE_URL"):
        variables, urls = [*_VARIABLES], [own_model]
    else:
        variables, urls = [*_VARIABLES, _TOKEN, "COPILOT_GH_HOST", "GH_HOST"], _urls_of_github()
    # It unpacks itself on its first start, which takes seconds and 230 MB.
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "copilot")
    if (unpacked := Path(os.environ.get("COPILOT_PKG_CACHE_HOME") or cache, "pkg")).is_dir():
        env["COPILOT_PKG_CACHE_HOME"] = str(unpacked.parent)
    return SandboxNeeds(
        readable=[unpacked, *(home / each for each in _INSTRUCTIONS)],
        private=[home],
        files=files,
        writable={home / "session-state": home / OF_SANDBOXES / request.job_id},
        variables=variables,
        env=env,
        urls=urls,
    )


def _urls_of_github() -> list[str]:
    """The token of `copilot login` or `gh` can push, and Copilot must reach GitHub's API."""
    if not os.environ.get(_TOKEN, "").startswith("github_pat_"):
        raise StepError(
            "Copilot's usual login can change your repositories, so it enters no sandbox. Make a "
            'fine-grained token with only the permission "Copilot Requests", and put it in '
            f"{_TOKEN}.",
            retry=False,
        )
    host = os.environ.get("COPILOT_GH_HOST") or os.environ.get("GH_HOST") or "github.com"
    if host == "github.com":
        return ["https://api.github.com", "https://*.githubcopilot.com"]
    return [f"https://*.{host.removeprefix('https://')}"]
