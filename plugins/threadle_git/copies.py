"""A step's edits to the ignored files that `worktreeFiles` has copied.

They may hold secrets, so they are in no state's tree, and thus in no diff, prompt or commit.
"""

from __future__ import annotations

import filecmp
import os
import re
import shutil
from pathlib import Path

import trio

from threadle_git.git import Git
from threadle_git.ignored_sources import editable_files
from threadle_git.repository import Repository


class Copies:
    def __init__(self, repository: Repository, worktree: Path) -> None:
        self._repository, self._worktree = repository, worktree
        # The files as they were before any step.
        self._originals = worktree.with_name(".threadle-originals")
        self._excludes = worktree.with_name(".threadle-excludes")

    def ignored_by(self, git: Git) -> Git:
        """A git that ignores the copies, even if a step takes them out of `.gitignore`."""
        has_any = self._excludes.exists()
        return git.with_config(f"core.excludesFile={self._excludes}") if has_any else git

    async def begin(self, copied: list[Path], edits: tuple[str, ...]) -> None:
        """Begin to track the copies, for a worktree that has just been set up. It gets the `edits`
        of earlier steps."""
        root = self._worktree
        names = [str(path.relative_to(root)) for path in copied if path.is_relative_to(root)]
        shutil.rmtree(self._originals, ignore_errors=True)
        self._excludes.unlink(missing_ok=True)
        if names:
            patterns = (b"/" + re.sub(rb"[][*?\\ ]", rb"\\\g<0>", os.fsencode(n)) for n in names)
            users = await self._repository.own_excludes()
            self._excludes.write_bytes(b"\n".join([users, *patterns]))
            await trio.to_thread.run_sync(self._keep_originals, names)
        folders = (self._originals, self._worktree)
        for tree, folder in zip(edits[:1] + edits[-1:], folders, strict=False):
            with self._repository.store.git.scratch_index() as git:
                await git("read-tree", tree)
                await git("checkout-index", "--all", "--force", f"--prefix={folder}/")

    def has(self, name: str) -> bool:
        return (self._originals / name).exists()

    async def edits(self, so_far: tuple[str, ...]) -> tuple[str, ...]:
        """The next value of `Changes.copies`."""
        if not (
            self._originals.exists() and (names := await trio.to_thread.run_sync(self._edited))
        ):
            return ()
        trees = []
        for folder in (self._originals, self._worktree):
            with self._repository.store.git.working_in(folder).scratch_index() as git:
                await git.update_index("--add", names)
                trees.append(await git.write_tree())
        before, after = trees
        return (before, *(tree for tree in so_far[1:] if tree != after), after)

    def _keep_originals(self, copied: list[str]) -> None:
        for name in editable_files(self._worktree, copied):
            (self._originals / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(self._worktree / name, self._originals / name)

    def _edited(self) -> list[str]:
        """A deletion is no edit: `git clean` must not cost the user their `.env`."""
        filecmp.clear_cache()
        originals = filter(Path.is_file, self._originals.rglob("*"))
        return [
            name
            for name in (str(path.relative_to(self._originals)) for path in originals)
            if (path := self._worktree / name).is_file()
            and path.resolve() == path
            and not filecmp.cmp(path, self._originals / name, shallow=False)
        ]
