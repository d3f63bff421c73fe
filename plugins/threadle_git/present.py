"""Stores the user's files as they are on disk now, untracked ones and submodules included."""

from __future__ import annotations

import contextlib
import os
import shutil
import stat
import zlib
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import trio

from threadle_git.git import NO_MODE, SUBMODULE_MODE, Entry, Git, ignores_case
from threadle_git.repository import Repository
from threadle_git.submodules import checked_out_submodules, within

# Every other conversion changes a file's size.
_MAY_KEEP_SIZE = ":(exclude,attr:!filter !working-tree-encoding)"


class PresentFiles(NamedTuple):
    tree: str
    """Byte for byte."""
    staged: str
    """The tree of the files, as `git add --all` stores them: after filters, and without the edits
    hidden from git."""


async def present_files(
    repository: Repository, without: Path, ignored: Collection[str] = ()
) -> PresentFiles:
    """The folder `without` is left out, and the `ignored` files are taken if they exist."""
    root, store = repository.root, repository.store
    hidden = await repository.hidden_files()
    # The user's index spares git reading every file.
    with repository.git.scratch_index(repository.git_dir / "index") as git:
        adding = git.with_config(f"core.ignoreCase={ignores_case(root)}")
        # It passes over what it cannot take, such as a nested repository with no commit yet.
        add = ("add", "--all", "--sparse", "--ignore-errors")
        await adding.ask(*add, "--", ".", *await _excluding(git, without))
        index, entries = await git.write_tree(), await git.entries()
        unsure = {*hidden.others, *await git.names("ls-files", "-z", "--", _MAY_KEEP_SIZE)}
        files = {
            path: entry
            for path, entry in entries.items()
            if entry.mode != SUBMODULE_MODE and path not in hidden.absent
        }
        unsure |= await _unlike_their_blobs(repository.git, files)
        submodules = await checked_out_submodules(repository)
        inner_folders = tuple(f"{path}/" for path in submodules)
        outer = {path for path in ignored if not path.startswith(inner_folders)}
        unsure = (unsure & files.keys()) | (outer - entries.keys())
        if not (unsure or submodules):
            return PresentFiles(index, index)
        exact = store.git.with_index(Path(git.env["GIT_INDEX_FILE"]))
        removed = Entry(NO_MODE, "0" * len(index))
        gone = dict.fromkeys([*unsure, *submodules], removed)
        await exact.set_entries(gone | await _read(repository, unsure))
        for path in submodules:
            inner = Repository(root / path)
            tree = (await present_files(inner, without, within(path, ignored))).tree
            await store.copy_in(inner.store.git, [tree])
            await exact("read-tree", f"--prefix={path}/", tree)
        return PresentFiles(await exact.write_tree(), index)


async def _excluding(git: Git, folder: Path) -> list[str]:
    if (folder := folder.resolve()).is_relative_to(git.cwd):
        name = str(folder.relative_to(git.cwd))
        if not (await git.ask("check-ignore", "-q", "--no-index", f"./{name}"))[0]:
            return [f":(exclude,literal){name}"]
    return []


async def _unlike_their_blobs(git: Git, files: dict[str, Entry]) -> set[str]:
    """The files whose size, type or mode on disk is not what git has stored."""
    ids = "".join(f"{entry.id}\n" for entry in files.values()).encode()
    sizes = (await git("cat-file", "--batch-check=%(objectsize)", "--buffer", stdin=ids)).split(
        "\n"
    )
    on_disk = await trio.to_thread.run_sync(_modes_and_sizes, git.cwd, files)
    return {
        path
        for (path, entry), size in zip(files.items(), sizes, strict=False)
        if on_disk.get(path) != (entry.mode, size)
    }


def _modes_and_sizes(root: Path, paths: Collection[str]) -> dict[str, tuple[str, str]]:
    """The modes and sizes of the paths that are files or links."""
    found = {}
    for path in paths:
        try:
            info = os.lstat(f"{root}/{path}")
        except OSError:
            continue
        if stat.S_ISREG(info.st_mode):
            found[path] = ("100755" if info.st_mode & stat.S_IXUSR else "100644", str(info.st_size))
        elif stat.S_ISLNK(info.st_mode):
            found[path] = ("120000", str(info.st_size))
    return found


async def _read(repository: Repository, paths: set[str]) -> dict[str, Entry]:
    """Stores these files unconverted. One that is as it was the last time is not read again."""
    found = await trio.to_thread.run_sync(_modes_and_sizes, repository.root, paths)
    if not found:
        return {}
    store = repository.store
    cache = store.stat_cache(f"{zlib.crc32(repository.git_dir.name.encode(errors='replace')):08x}")
    # These are often large and compressed already, and zlib would take most of the time.
    reading = store.git.with_config("core.ignoreCase=false", "core.looseCompression=0")
    with reading.scratch_index(cache) as git:
        await git.update_index("--replace --add", found)
        entries = await git.entries()
        draft = cache.with_name(f"{cache.name}-{os.urandom(4).hex()}")
        with contextlib.suppress(FileNotFoundError):  # A prune has just emptied the cache.
            Path(shutil.copy2(git.env["GIT_INDEX_FILE"], draft)).replace(cache)
    return {path: entries[path] for path in found}
