"""The files that a list of globs stands for."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import takewhile
from pathlib import Path, PurePosixPath

from wcmatch import glob

from threadle import Refused, ThreadleError

MOST_GLOBS = 50
MOST_ENTRIES = 50_000
_FLAGS = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB
_MADE_BY_TOOLS = frozenset(
    ".git .hg .svn .jj node_modules .venv __pycache__ .mypy_cache .pytest_cache .ruff_cache .tox "  # noqa: SIM905
    ".idea .DS_Store".split()
)
_EDITORS_OWN = (".swp", ".swx", "~", ".kate-swp", ".crdownload")


class Globs:
    def __init__(self, patterns: Sequence[str]) -> None:
        wanted = [_plain(each) for each in patterns if not each.startswith("!")]
        unwanted = [_plain(each[1:]) for each in patterns if each.startswith("!")]
        if not wanted or len(patterns) > MOST_GLOBS:
            raise Refused(f'paths: give 1 to {MOST_GLOBS} files, folders or globs, such as ["src"]')
        self._places = [_place(each) for each in wanted]
        folders = [f"{each}/**" for each in wanted if "*" not in each]
        try:
            self._wanted = glob.compile([*wanted, *folders], flags=_FLAGS)
            below = [f"{each}/**" for each in unwanted]
            self._unwanted = glob.compile([*unwanted, *below], flags=_FLAGS)
        except Exception as error:
            raise Refused(f"paths: {error}") from None

    def files(self, directory: Path, without: Collection[Path] = ()) -> Iterator[str]:
        """The matching files' paths from `directory`, some twice. What tools keep is passed
        over."""
        left_out, seen = {str(path.resolve()) for path in without}, 0
        root, folders = directory.resolve(), list(self._places)
        yield from (name for name, _ in folders if os.path.isfile(root / name) and self._has(name))  # noqa: PTH113
        while folders:
            folder, depth = folders.pop()
            for entry in _entries(root / folder):
                if (seen := seen + 1) > MOST_ENTRIES:
                    raise ThreadleError(
                        f"{directory} has over {MOST_ENTRIES:,} files: too many to watch"
                    )
                name = f"{folder}/{entry.name}" if folder else entry.name
                if _is_noise(entry.name) or entry.path in left_out:
                    continue
                if not entry.is_dir(follow_symlinks=False):
                    yield from [name] * self._has(name)
                elif depth > 1 and not self._unwanted.match(name):
                    folders.append((name, depth - 1))

    def _has(self, name: str) -> bool:
        return self._wanted.match(name) and not self._unwanted.match(name)


def _plain(pattern: str) -> str:
    path = PurePosixPath(pattern.strip())
    if not pattern.strip() or re.search("[\0\ud800-\udfff]", pattern) or len(pattern) > 1000:
        raise Refused(f"paths: {pattern[:60]!r} is not a path")
    if path.is_absolute() or ".." in path.parts or path.parts[:1] == ("~",):
        raise Refused(f'paths: "{pattern}" must lie in projectDir, and be given from there')
    if "\\" in pattern and "/" not in pattern and not pattern.startswith("\\"):
        raise Refused(f'paths: write "{pattern}" with / between folders')
    return str(path) if path.parts else "**"


def _place(pattern: str) -> tuple[str, float]:
    """The folder below which all matches are, and how deep they can be."""
    parts = pattern.split("/")
    fixed = list(takewhile(lambda part: not glob.is_magic(part, flags=_FLAGS), parts))
    is_deep = "**" in pattern or "*" not in pattern
    return "/".join(fixed), math.inf if is_deep else len(parts) - len(fixed)


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except OSError:
        return []  # It may appear later.


def _is_noise(name: str) -> bool:
    return name in _MADE_BY_TOOLS or name.endswith(_EDITORS_OWN) or name.startswith(".#")
