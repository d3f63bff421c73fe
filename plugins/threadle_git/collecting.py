"""Stores a worktree's files as a tree, reading only those that were touched."""

from __future__ import annotations

import os
import shutil
import time
from pathlib import Path

import trio

from threadle_git.git import SUBMODULE_MODE, Git, ignores_case, nul_joined

_DAY_S = 86_400


async def store_files(
    git: Git, index: Path, updated: Path, ignored: list[str], *, trusts_nested: bool = True
) -> str:
    """`index` is left as it is; `updated` is written, and may take its place. The `ignored`
    files are stored too.

    Git compares times in whole seconds, so it reads again every file from the second in which
    the index was written: after a checkout, most of them. We compare nanoseconds, mark the files
    that were touched, and date the index ahead so that git trusts it for the others.
    """
    written = index.stat().st_mtime_ns
    began = Path(shutil.copyfile(index, updated)).stat().st_mtime_ns
    git = git.with_index(updated)
    entries = (await git.raw("ls-files", "--stage", "-z")).split(b"\0")[:-1]
    touched = await trio.to_thread.run_sync(_touched_since, written, git.cwd, entries)

    async def trusting(*args: str, stdin: bytes = b"") -> str:
        os.utime(updated, (time.time() + _DAY_S,) * 2)
        return await git(*args, stdin=stdin)

    if touched:
        await trusting("update-index", "-z", "--index-info", stdin=b"\0".join([*touched, b""]))
    if ignores_case(git.cwd) and (renamed := await _renamed_in_case(git, entries)):
        await trusting("update-index", "-z", "--force-remove", "--stdin", stdin=renamed)
    # `git add` would run `git status` in each, and with that the filters in its config.
    nested = b"" if trusts_nested else _nested_repositories(entries)
    if nested:
        await trusting("update-index", "-z", "--assume-unchanged", "--stdin", stdin=nested)
    await trusting("add", "--all", "--sparse")
    if ignored:
        await trusting("update-index", "-z", "--add", "--stdin", stdin=nul_joined(ignored))
    tree = await trusting("write-tree", "--missing-ok")
    os.utime(updated, ns=(began, began))
    return tree


def _nested_repositories(entries: list[bytes]) -> bytes:
    links = (entry for entry in entries if entry.startswith(SUBMODULE_MODE.encode()))
    return b"".join(entry.partition(b"\t")[2] + b"\0" for entry in links)


async def _renamed_in_case(git: Git, entries: list[bytes]) -> bytes:
    """Where the file system ignores case, a file's old name still leads to it."""
    others = await git.with_config("core.ignoreCase=false").names(
        "ls-files", "-z", "--others", "--exclude-standard"
    )
    folded = {name.casefold() for name in others}
    paths = (os.fsdecode(entry.partition(b"\t")[2]) for entry in entries)
    return nul_joined(path for path in paths if path.casefold() in folded)


def _touched_since(time_ns: int, folder: Path, entries: list[bytes]) -> list[bytes]:
    touched = []
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        for entry in entries:
            try:
                if os.lstat(entry.partition(b"\t")[2], dir_fd=descriptor).st_ctime_ns >= time_ns:
                    touched.append(entry)
            except OSError:
                continue  # Git sees for itself that it is gone.
    finally:
        os.close(descriptor)
    return touched
