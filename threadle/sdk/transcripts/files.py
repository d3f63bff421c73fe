"""Finds the files in which sessions are kept, without opening them."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Iterator

from threadle.agents.stored import Source
from threadle.errors import ThreadleError

_PLAIN_NAME = re.compile(r"\w[\w.-]{0,199}", re.ASCII)


def is_plain_name(text: str) -> bool:
    """Whether `text` can be part of a path, and lead nowhere else."""
    return bool(_PLAIN_NAME.fullmatch(text))


def entries_of(folder: str | os.PathLike[str], *, root: bool = False) -> list[os.DirEntry[str]]:
    """The folder's entries, sorted by name. A folder that cannot be listed is empty, unless it is
    the `root` of a store."""
    try:
        with os.scandir(folder) as entries:
            return sorted(entries, key=lambda entry: entry.name)
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        if root:
            raise ThreadleError(f"Cannot list {str(folder)!r}: {error.strerror}.") from error
        return []


def jsonl_below(
    folder: str | os.PathLike[str], *, root: bool = False, compressed: bool = False
) -> Iterator[tuple[str, str]]:
    """The stem and path of each `.jsonl` file, at any depth.

    With `compressed`, also of each `.jsonl.zst` that has no plain file beside it.
    """
    for entry in entries_of(folder, root=root):
        if entry.name.endswith(".jsonl"):
            yield entry.name.removesuffix(".jsonl"), entry.path
        elif compressed and entry.name.endswith(".jsonl.zst"):
            if not os.path.lexists(entry.path.removesuffix(".zst")):
                yield entry.name.removesuffix(".jsonl.zst"), entry.path
        elif entry.is_dir(follow_symlinks=False):
            yield from jsonl_below(entry.path, compressed=compressed)


def file_source(session: str, path: str) -> Source | None:
    """None unless `path` is a regular file whose name is valid text."""
    try:
        path.encode()
        status = os.stat(path)  # noqa: PTH116 (a Path costs more than the call)
    except (OSError, ValueError):
        return None
    if not stat.S_ISREG(status.st_mode):
        return None
    # A copy can keep a file's mtime, but not its ctime.
    stamp = f"{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
    return Source(session, path, stamp, status.st_size)
