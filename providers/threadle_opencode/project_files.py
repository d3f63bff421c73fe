"""Finds and reads the files by which a project, perhaps a stranger's, configures opencode."""

from __future__ import annotations

import contextlib
import json
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from threadle.agents.folder_trust import foreign_folders
from threadle.graph.json_file import parse_jsonc_object
from threadle.sdk.providers.agent_files import markdown_below

OWN_FOLDER = ".opencode"
CONFIG_NAMES = ("opencode.json", "opencode.jsonc")
_ALWAYS_OBEYED = ("plugin", "plugins", "reference", "references")
_ALWAYS_PARSED = (
    *(
        f"{OWN_FOLDER}/{kind}{s}"
        for kind in ("agent", "mode", "command", "skill")
        for s in ("", "s")
    ),
    ".claude/skills",
    ".agents/skills",
)


def has_config(directory: str) -> bool:
    return any(map(has_config_in, foreign_folders(directory)))


def has_config_in(folder: Path) -> bool:
    return any(map(os.path.exists, (folder / name for name in (OWN_FOLDER, *CONFIG_NAMES))))


def unstoppable(directory: str) -> Iterator[str]:
    """What `opencode run` executes or fetches in spite of `--pure` and of a disabled config.

    It looks past the root of a repository if that is damaged, and so this always does.
    """
    for folder in foreign_folders(directory):
        own = folder / OWN_FOLDER
        for path in scripts_in(own, "plugin"):
            yield f"{path} is a plugin"
        for path in [*configs_in(folder), *configs_in(own)]:
            try:
                config = read_config(path)
            except (OSError, ValueError) as error:
                yield f"{path} cannot be read ({error}), and may name a plugin"
            else:
                yield from (f'{path} sets "{key}"' for key in _ALWAYS_OBEYED if config.get(key))
        for name in _ALWAYS_PARSED:
            for path in scripted_markdown(folder / name):
                yield f"{path} has front matter that may be a script"


def configs_in(folder: Path) -> list[Path]:
    return list(filter(os.path.isfile, (folder / name for name in CONFIG_NAMES)))


def read_config(path: Path) -> dict[str, Any]:
    return parse_jsonc_object(read_text(path))


def read_agent(path: Path) -> dict[str, Any] | None:
    """The fields of a Markdown agent; None if it cannot be read."""
    import yaml

    with contextlib.suppress(OSError, ValueError, TypeError, RecursionError, yaml.YAMLError):
        text = read_text(path)
        parts = re.fullmatch(r"---(?:yaml)?[ \t]*(.*?)\n---[^\n]*(.*)", text, re.S)
        head, body = parts.groups() if parts else ("", text)
        # `description: Use when: …` is no YAML, but opencode accepts it.
        loose = re.compile(r"""^(\w+): +([^\s"'{\[|>].*: .*)$""", re.M)
        head = loose.sub(lambda line: f"{line[1]}: {json.dumps(line[2], ensure_ascii=False)}", head)
        # A few aliases can stand for gigabytes.
        if not any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(head)):
            fields = json.dumps(yaml.safe_load(head) or {}, default=str, allow_nan=False)
            return {**json.loads(fields), "prompt": body.strip()}
    return None


def read_text(path: Path) -> str:
    return path.read_text("utf-8-sig", errors="replace")


def folders_of(own: Path, kind: str) -> list[Path]:
    """opencode takes the singular and the plural."""
    return list(filter(os.path.isdir, (own / kind, own / f"{kind}s")))


def scripts_in(own: Path, kind: str) -> Sequence[Path]:
    return sorted(path for each in folders_of(own, kind) for path in each.glob("*.[jt]s"))


def scripted_markdown(top: Path) -> Iterator[Path]:
    return filter(_names_a_language, markdown_below(top))


def _names_a_language(path: Path) -> bool:
    """opencode evaluates front matter that opens with `---js`."""
    try:
        with path.open(encoding="utf-8", errors="replace", newline="\n") as file:
            first = file.readline().lstrip("\ufeff")
    except OSError:
        return False
    return first.startswith("---") and first.lstrip("-").strip() not in ("", "yaml")
