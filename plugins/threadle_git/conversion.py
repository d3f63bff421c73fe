"""Turns files from the bytes on disk into what git commits, and back."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Mapping
from pathlib import Path

from threadle_git.git import NO_MODE, SUBMODULE_MODE, Entry, Git, nul_joined
from threadle_git.repository import Repository

Files = Mapping[str, Entry]


async def write_out(git: Git, files: Files, folder: Path) -> None:
    """Checks the files out below an empty folder."""
    folder.mkdir(exist_ok=True)
    with git.scratch_index() as scratch:
        await scratch.set_entries({path: e for path, e in files.items() if e.mode != NO_MODE})
        await scratch("checkout-index", "--all", f"--prefix={folder}/")


async def as_committed(repository: Repository, onto: str, tree: str, files: Files) -> str:
    """`onto` with these files of `tree` as `git add` would store them."""
    exact = repository.store.git
    with tempfile.TemporaryDirectory(dir=repository.store.folder) as scratch:
        folder = Path(scratch)
        with exact.scratch_index() as git:
            await git("read-tree", tree)
            rules = await git.raw("ls-files", "-z", "--", ":(glob)**/.gitattributes")
            present = {path for path, entry in files.items() if entry.mode != NO_MODE}
            writing = ("checkout-index", "--force", f"--prefix={folder}/", "-z", "--stdin")
            await git(*writing, stdin=rules + nul_joined(present))
        _link_the_rest(repository.root, folder)
        adding = repository.converting_git.working_in(folder)
        with adding.with_config(
            "core.fileMode=true", "core.ignoreCase=false"
        ).scratch_index() as git:
            await git("read-tree", onto)
            await git.update_index("--force-remove", files.keys() - present)
            await git.update_index("--replace --add", present)
            return await git.write_tree()


def _link_the_rest(root: Path, folder: Path) -> None:
    """A filter's command may name a program in the project by a relative path."""
    for parent, _, _ in list(os.walk(folder)):
        source = root / Path(parent).relative_to(folder)
        for entry in source.iterdir() if source.is_dir() else ():
            link = Path(parent, entry.name)
            if entry.name not in (".git", ".gitattributes") and not os.path.lexists(link):
                link.symlink_to(entry)


async def as_checked_out(repository: Repository, files: Files) -> dict[str, Entry]:
    """These committed files as a checkout would write them."""
    convertible = {path: entry for path, entry in files.items() if entry.mode != SUBMODULE_MODE}
    with tempfile.TemporaryDirectory(dir=repository.store.folder) as scratch:
        await write_out(repository.converting_git, convertible, Path(scratch))
        with repository.store.git.working_in(Path(scratch)).scratch_index() as git:
            await git("add", "--all", "--force")
            return {**files, **await git.entries()}
