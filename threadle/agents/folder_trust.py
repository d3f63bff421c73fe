"""Where a project's own hooks, plugins and servers may run. They are outside any `access`."""

from __future__ import annotations

import contextlib
import os
import shlex
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from threadle.agents.settings import AgentSettings
from threadle.structuring import structure


def foreign_folders(directory: str) -> list[Path]:
    """The directory and its parents, nearest first, but for the home folder, whose config is the
    user's."""
    here, home = _real(directory), _real(Path.home())
    return [folder for folder in (here, *here.parents) if folder != home]


def is_trusted_folder(
    directory: str, settings: Mapping[str, Any], also: Iterable[str] = ()
) -> bool:
    return bool(trust_in(directory, settings, also))


def trust_in(directory: str, settings: Mapping[str, Any], also: Iterable[str] = ()) -> bool | None:
    """Whether the directory is trusted, by the nearest entry for it, a folder above it, or a
    worktree's main checkout; else None.

    `also` names the folders that the user has trusted in the CLI itself.
    """
    own = structure(dict(settings), AgentSettings).trusted_folders
    answers = dict.fromkeys(map(Path, also), True)
    answers |= {_real(Path(name).expanduser()): answer for name, answer in own.items()}
    here = _real(directory)
    main = _in_main_checkout(here)
    # A folder above both must not overrule what is said of the repository.
    apart = [place for place in (here, *here.parents) if not main.is_relative_to(place)]
    places = [*apart, main, *main.parents]
    return next((answers[place] for place in places if place in answers), None)


def folder_to_trust(directory: str) -> Path:
    return _in_main_checkout(_real(directory))


def how_to_trust(directory: str) -> str:
    key = shlex.quote(f"trustedFolders.{folder_to_trust(directory)}")
    return f"If you trust this project, run `threadle config {key} true`."


def _in_main_checkout(folder: Path) -> Path:
    """The same place in the repository of which this is a worktree; else the folder itself."""
    for root in (folder, *folder.parents):
        with contextlib.suppress(OSError, ValueError):
            record = root / (root / ".git").read_text().removeprefix("gitdir:").strip()
            # Any folder can claim to be one, so the repository must say so too.
            if _real(record / (record / "gitdir").read_text().strip()) == root / ".git":
                common = _real(record / (record / "commondir").read_text().strip())
                if _real(record).parent == common / "worktrees":
                    return common.parent / folder.relative_to(root)
    return folder


def _real(path: str | Path) -> Path:
    return Path(os.path.realpath(path))  # `resolve` raises on a loop of links.
