"""Finds what a command has built: new files that git ignores, and that no state carries."""

from __future__ import annotations

import contextlib
import itertools
import os
import re
from collections import deque
from collections.abc import Iterator
from pathlib import Path

import trio

from threadle import ThreadleError
from threadle.process.file_clock import FILE_CLOCK_LAG_S
from threadle_git.git import Git, root_of

# A sample is enough to tell later that the products are gone.
_LOOKED_AT = 300
_KEPT = 20
_CACHE = re.compile(r"(^|/)(__pycache__|\.[^/]*cache|\.hypothesis|\.vite(-temp)?)(/|$)")


async def built_since(directory: Path, since: float, home: Path) -> list[str]:
    """A few files of each ignored folder, as absolute paths. `home` is threadle's own."""
    if root_of(directory) is None:
        return []
    try:
        names = await Git(directory).ignored()
    except ThreadleError:
        return []
    tops = [directory / name for name in names if not _CACHE.search(name)]
    tops = [top for top in tops if not home.is_relative_to(top)]
    return await trio.to_thread.run_sync(_new_files, tops, since) if tops else []


def _new_files(tops: list[Path], since: float) -> list[str]:
    found: list[str] = []
    since -= FILE_CLOCK_LAG_S
    for top in tops:
        files = itertools.islice(_nearest_files(top), _LOOKED_AT)
        found += itertools.islice((path for path, changed in files if changed >= since), _KEPT)
    return found


def _nearest_files(top: Path) -> Iterator[tuple[str, float]]:
    """Each with the time of its last change. Those in the fewest folders come first."""
    with contextlib.suppress(OSError):
        if not top.is_dir():
            yield str(top), top.stat().st_ctime
    folders = deque([str(top)])
    while folders:
        with contextlib.suppress(OSError), os.scandir(folders.popleft()) as entries:
            for entry in entries:
                if entry.is_file(follow_symlinks=False):
                    yield entry.path, entry.stat().st_ctime
                elif entry.is_dir(follow_symlinks=False) and not _CACHE.search(entry.name):
                    folders.append(entry.path)
