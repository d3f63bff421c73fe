"""The keys of a project's `.codex/config.toml` that run nothing.

Codex ignores the whole file until the folder is trusted in it, so they are passed as flags.
"""

from __future__ import annotations

import contextlib
import json
import tomllib
from pathlib import Path

from threadle.agents.folder_trust import foreign_folders
from threadle.sdk.repositories import up_to_repository_root

_KEYS = ("model", "model_reasoning_effort", "model_reasoning_summary", "model_verbosity")


def project_flags(directory: str) -> list[str]:
    here = Path(directory).resolve()
    in_project = up_to_repository_root(here) or [here]
    config: dict[str, object] = {}
    for folder in reversed(foreign_folders(directory)):
        with contextlib.suppress(OSError, ValueError, RecursionError):
            if folder in in_project and (path := folder / ".codex/config.toml").is_file():
                config |= tomllib.loads(path.read_text("utf-8-sig"))
    # Such a model has its name at a provider that is left out.
    if "model_provider" in config:
        return []
    kept = (key for key in _KEYS if isinstance(config.get(key), str))
    return [f"--config={key}={json.dumps(config[key])}" for key in kept]
