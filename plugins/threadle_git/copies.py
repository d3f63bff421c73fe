"""A step's edits to the ignored files that `worktreeFiles` has copied.

They may hold secrets, so they are in no state's tree, and thus in no diff, prompt or commit.
"""

from __future__ import annotations

import filecmp
import shutil
from pathlib import Path

import trio

from threadle_git.git import Git
from threadle_git.ignored_sources import editable_files


class Copies:
    def __init__(self, store: Git, worktree: Path, originals: Path) -> None:
        """The folder `originals` holds the files as they were before any step."""
        self._store, self._worktree, self._originals = store, worktree, originals

    async def begin(self, copied: list[Path], edits: tuple[str, ...]) -> None:
        """For a worktree that has just been set up. It gets the `edits` of earlier steps."""
        await trio.to_thread.run_sync(self._keep_originals, copied)
        for tree, folder in zip(edits, (self._originals, self._worktree), strict=False):
            with self._store.scratch_index() as git:
                await git("read-tree", tree)
                await git("checkout-index", "--all", "--force", f"--prefix={folder}/")

    def has(self, name: str) -> bool:
        return (self._originals / name).exists()

    async def edits(self) -> tuple[str, ...]:
        """Two trees of just the edited files, before and after. Empty if there are none."""
        if not (
            self._originals.exists() and (names := await trio.to_thread.run_sync(self._edited))
        ):
            return ()
        trees = []
        for folder in (self._originals, self._worktree):
            with self._store.working_in(folder).scratch_index() as git:
                await git.update_index("--add", names)
                trees.append(await git.write_tree())
        return tuple(trees)

    def _keep_originals(self, copied: list[Path]) -> None:
        shutil.rmtree(self._originals, ignore_errors=True)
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
