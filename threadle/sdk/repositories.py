"""Where a git repository begins, found without running git."""

from __future__ import annotations

import os
from pathlib import Path


def up_to_repository_root(directory: Path) -> list[Path]:
    """The directory and its parents, nearest first. Empty outside a repository."""
    folders = [directory, *directory.parents]
    for count, folder in enumerate(folders, 1):
        # An empty `.git`, such as Codex's sandbox leaves behind, is no repository.
        if any(map(os.path.isfile, (folder / ".git", folder / ".git/HEAD"))):
            return folders[:count]
    return []
