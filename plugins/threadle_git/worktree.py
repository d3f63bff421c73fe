"""A folder in which a state is checked out."""

from __future__ import annotations

import contextlib
import glob
import os
import re
import shutil
import tempfile
from pathlib import Path

import trio

from threadle import StepError, private_folder
from threadle_git.changes import Changes
from threadle_git.collecting import store_files
from threadle_git.git import Git, GitFailed, is_repository, listed
from threadle_git.repository import SUBMODULE_MODE, ChangedFile, Repository


class Worktree:
    """It has an index of our own, so nothing that a step does with git can hide a change."""

    def __init__(self, repository: Repository, parent: Path, number: int) -> None:
        self.number = number
        self._repository = repository
        self._folder = parent.resolve() / str(number)
        # Some tools take the project's name from its folder.
        self.path = self._folder / (repository.root.name or "project")
        self._index = self._folder / ".threadle-index"
        self._link = self._folder / ".threadle-gitdir"

    @property
    def exists(self) -> bool:
        return self._link.exists() and self.path.is_dir() and self._git_dir.is_dir()

    async def start_over(
        self, state: Changes, head: str | None = None, *, keep_ignored: bool = False
    ) -> None:
        """Hold `state` and nothing else: by default not even an ignored file."""
        repository = self._repository
        head = head or await repository.commit_of("HEAD")
        head = head or await repository.scratch_commit(await repository.empty_tree())
        if self.exists:
            await self._git("update-ref", "--no-deref", "HEAD", head)
            await self.restore(state, *([] if keep_ignored else ["-x"]))
        else:
            await self.remove()
            private_folder(self._folder)
            async with repository.lock():
                with trio.CancelScope(shield=True):
                    # By force, since git remembers a folder that somebody else has deleted.
                    add = ("worktree", "add", "--force", "--detach", "--no-checkout")
                    await repository.git(*add, str(self.path), head)
                    link = await Git(self.path).raw("rev-parse", "--absolute-git-dir")
                    self._link.write_bytes(link.removesuffix(b"\n"))
            await self._git("read-tree", "--reset", "-u", state.tree)
        # So that a plain `git diff` in the worktree shows the changes made so far.
        shutil.copy2(self._index, index := self._git_dir / "index")
        if state.tree != state.base:
            await self._git.with_index(index)("read-tree", "--reset", state.base)

    async def restore(self, state: Changes, *cleaning: str) -> None:
        """Hold `state` again. Ignored files stay."""
        await self._git("read-tree", "--reset", "-u", state.tree)
        await self._git("clean", "-ffdq", *cleaning)

    async def collect(self) -> str:
        """The tree of its files. Only for the step that has it."""
        updated = self._index.with_suffix(".new")
        tree = await store_files(self._git, self._index, updated)
        updated.replace(self._index)
        return tree

    async def peek(self) -> str:
        """`collect` for anybody else, even while a step is at work."""
        with tempfile.TemporaryDirectory() as scratch:
            return await store_files(self._git, self._index, Path(scratch, "index"))

    async def ignored(self) -> list[str]:
        return await self._git.ignored()

    def drop_bytecode(self, changed: list[ChangedFile]) -> None:
        """Python and pytest would miss an edit that keeps a file's size and its second."""
        for source in (self.path / file.path for file in changed if file.path.endswith(".py")):
            for stale in (source.parent / "__pycache__").glob(f"{glob.escape(source.stem)}.*.pyc"):
                stale.unlink(missing_ok=True)

    async def refuse_nested_changes(
        self, changed: list[ChangedFile], instead: str = "without isolation"
    ) -> None:
        """A tree names another repository's commit, and holds none of its files."""
        nested = [file.path for file in changed if SUBMODULE_MODE in file.modes]
        entries = await self._git("ls-files", "--stage", "-z")
        for name in re.findall(f"\0{SUBMODULE_MODE} [^\t]*\t([^\0]*)", f"\0{entries}"):
            if await _has_changes(self.path / name):
                nested.append(name)
        if nested:
            raise StepError(
                f"it changed {listed(sorted(set(nested)))}: a submodule or a nested repository, "
                "whose changes a patch cannot carry. Make that the run's project folder (in a "
                f"terminal: --dir), or {instead}.",
                retry=False,
            )

    async def remove(self) -> None:
        if self._folder.exists():
            await trio.to_thread.run_sync(remove_folder, self.path)
            # It may never have been added, and the repository may be gone.
            with contextlib.suppress(GitFailed):
                if is_repository(self._repository.root):
                    async with self._repository.lock():
                        await self._repository.git("worktree", "remove", "-ff", str(self.path))
            remove_folder(self._folder)

    @property
    def _git_dir(self) -> Path:
        return Path(os.fsdecode(self._link.read_bytes()))

    @property
    def _git(self) -> Git:
        # Named outright: if a step deleted `.git`, git would look for a repository further up.
        places = {"GIT_DIR": str(self._git_dir), "GIT_WORK_TREE": str(self.path)}
        return Git(self.path, places).with_index(self._index)


async def _has_changes(submodule: Path) -> bool:
    if is_repository(submodule):
        return bool(await Git(submodule)("status", "--porcelain"))
    return submodule.is_dir() and any(submodule.iterdir())


def remove_folder(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        # Some tools, Go for one, leave folders that cannot be written to.
        folder.chmod(0o700)
        for parent, folders, _ in os.walk(folder):
            for path in (Path(parent, name) for name in folders):
                if not path.is_symlink():
                    path.chmod(0o700)
        shutil.rmtree(folder)
