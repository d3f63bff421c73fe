"""A folder in which a state is checked out."""

from __future__ import annotations

import contextlib
import glob
import os
import re
import shutil
import stat
import tempfile
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import NamedTuple

import trio

from threadle import StepError, private_folder, write_atomically
from threadle_git.changes import Changes, Commit
from threadle_git.collecting import store_files
from threadle_git.commits import commits_between, in_users_repository, packed_commits
from threadle_git.copies import Copies
from threadle_git.git import (
    NO_MODE,
    SUBMODULE_MODE,
    Git,
    GitFailed,
    git_dir_of,
    ignores_case,
    is_repository,
    listed,
)
from threadle_git.ignored_sources import new_ignored_sources
from threadle_git.private_git import make_private_git
from threadle_git.repository import NOBODY, ChangedFile, Repository
from threadle_git.submodules import attach_submodules, has_its_first_commit, nested_among

Confined = Callable[[Callable[[], Awaitable[None]]], Awaitable[object]]


class _Shown(NamedTuple):
    """What the git that steps run sees of a worktree."""

    first: str
    """The commit on which the work began."""
    first_tree: str
    head: str
    staged: str
    """The tree in the index."""


class Worktree:
    """It has an index of our own, so nothing that a step does with git can hide a change."""

    def __init__(self, repository: Repository, folder: Path, name: str) -> None:
        """`folder` is named by a number. Some tools take the project's name from `name`."""
        self.number = int(folder.name)
        self._repository = repository
        self._folder = folder.resolve()
        self.path = self._folder / (name or "project")
        self._index = self._folder / ".threadle-index"
        self._link = self._folder / ".threadle-gitdir"
        self._mark = self._folder / ".threadle-began"
        self._shown = self._folder / ".threadle-shown"
        self.sandbox = self._folder / ".threadle-sandbox"
        """It exists if confined steps work here. Nothing that they write may run outside."""
        self.copies = Copies(repository, self.path)

    @property
    def has_files(self) -> bool:
        return self._index.exists() and self.path.is_dir()

    @property
    def exists(self) -> bool:
        """And git knows it, if only by the place that it had before a move."""
        try:
            known_as = Path(os.fsdecode((self._git_dir / "gitdir").read_bytes())).parent
        except OSError:
            return False
        return known_as.parts[-4:] == self.path.parts[-4:] and self.path.is_dir()

    def repair(self) -> None:
        """Git's records name both folders in full, and either may have been moved."""
        dot_git = self.path / ".git"
        if dot_git.is_dir() and not dot_git.is_symlink():
            if not self.sandbox.exists():
                return
            remove_folder(dot_git)
        if self.exists:
            self.link_to(self._git_dir)
            (self._git_dir / "gitdir").write_bytes(b"%s\n" % bytes(dot_git))

    def link_to(self, git_dir: Path) -> None:
        """Write `.git` anew: a step may have made it a link, and may even be running still."""
        (dot_git := self.path / ".git").unlink(missing_ok=True)
        with contextlib.suppress(FileExistsError), dot_git.open("xb") as file:
            file.write(b"gitdir: %s\n" % bytes(git_dir))

    def writable_in_sandbox(self) -> dict[Path, Path]:
        """By its path inside, each folder that a confined step may change."""
        folders = {self.path: self.path, self._git_dir: self.sandbox / "git"}
        python = self._folder / ".threadle-python"
        return folders | ({python: python} if python.exists() else {})

    async def start_over(
        self, state: Changes, head: str | None = None, *, keep_ignored: bool = False
    ) -> None:
        """Hold `state` and nothing else: by default not even an ignored file."""
        repository = self._repository
        first = state.commits[0].parent if state.commits else state.start
        head = head or first or await repository.commit_of("HEAD")
        if not head:
            nobody = repository.git.with_env(**NOBODY)
            head = await nobody("commit-tree", "-m", "threadle", await repository.empty_tree())
        # No cleaning removes all that a sandbox may have left, such as a `.git` in a folder.
        if self.exists and self.sandbox.exists() == state.sandboxed:
            self.repair()
            await self.restore(state, *([] if keep_ignored else ["-x"]))
        else:
            await self._add(head)
            if state.sandboxed:
                self.sandbox.mkdir()
            await self._check_out(state)
        self._mark.unlink(missing_ok=True)
        committed = await repository.git("rev-parse", f"{head}^{{tree}}")
        await self._show(state, _Shown(head, committed, head, state.staged or state.base))
        await attach_submodules(repository, self.path)
        remove_folder(self.sandbox / "cache")

    async def show_git_for(self, state: Changes, *, edits: bool) -> None:
        """Set HEAD and the index as the next step is to find them.

        For a step that only looks, `git diff` shows the changes made so far. For one that may
        commit, the index is HEAD's, so that nothing uncommitted of the user's is in it.
        """
        if (shown := self._read_shown()) is None:
            return
        head, index = shown.first, shown.first_tree
        if state.commits:
            head = await in_users_repository(self._repository, state.commits)
            index = state.commits[-1].tree
        wanted = shown._replace(head=head, staged=index if edits else state.staged or state.base)
        if wanted != shown or self._has_left(head):
            await self._show(state, wanted)

    async def commits(self, state: Changes, confined: Confined | None = None) -> tuple[Commit, ...]:
        """All that steps have committed. In a sandbox, new ones are read only with `confined`."""
        if (shown := self._read_shown()) is None or not self._has_left(shown.head):
            return state.commits
        repository, packs = self._repository, []

        async def pack() -> None:
            packs.append(await packed_commits(Git(self.path), shown.first))

        # A step may have ruined its `.git`. Its files count all the same.
        with contextlib.suppress(GitFailed):
            if state.sandboxed:
                if confined is None:
                    return state.commits
                await confined(pack)
                ((head, objects),) = packs
                await repository.store.git("unpack-objects", "-q", "--strict", stdin=objects)
            else:
                head = await self._users_git("rev-parse", "--verify", "HEAD")
            return await commits_between(repository, shown.first, head)
        return state.commits

    def _read_shown(self) -> _Shown | None:
        """None in a worktree that threadle 0.1.0 has left."""
        return _Shown(*self._shown.read_text().split()) if self._shown.exists() else None

    def _has_left(self, head: str) -> bool:
        file = (self._git_dir if self._is_trusted else self.sandbox / "git") / "HEAD"
        is_plain = file.is_file() and not file.is_symlink() and file.stat().st_size < 100
        return not (is_plain and file.read_bytes().strip() == head.encode())

    async def _show(self, state: Changes, shown: _Shown) -> None:
        await self._users_git("update-ref", "--no-deref", "HEAD", shown.head)
        await self._fill_users_index(state, shown.staged)
        if state.sandboxed:
            remove_folder(private := self.sandbox / "git")
            await make_private_git(self._repository, private, shown.head, self._git_dir / "index")
        write_atomically(self._shown, " ".join(shown).encode())

    async def _add(self, head: str) -> None:
        repository = self._repository
        await self.remove()
        private_folder(self._folder)
        async with repository.lock():
            with trio.CancelScope(shield=True):
                # By force, since git remembers a folder that somebody else has deleted.
                add = ("worktree", "add", "--force", "--detach", "--no-checkout")
                await repository.git(*add, str(self.path), head)
                self._link.write_bytes(bytes(git_dir_of(self.path)))
        # Without its keys, every `git status` in the worktree would fail.
        if (keys := repository.git_dir / "git-crypt").is_dir():
            (self._git_dir / keys.name).symlink_to(os.path.relpath(keys, self._git_dir))

    async def _check_out(self, state: Changes) -> None:
        """It leaves out what the user's sparse checkout does, unless a step has changed that."""
        git, tree = self._git_for(state), state.tree
        if absent := (await self._repository.hidden_files()).absent:
            with git.scratch_index() as scratch:
                await scratch("read-tree", tree)
                absent = dict(absent.items() & (await scratch.entries()).items())
                await scratch.set_entries({p: e._replace(mode=NO_MODE) for p, e in absent.items()})
                tree = await scratch.write_tree()
        await git("read-tree", "--reset", "-u", tree)
        await git.set_entries(absent)
        await git.update_index("--skip-worktree", absent)
        for path in (self.path / name for name in state.private):
            if path.is_file() and path.resolve() == path:
                path.chmod(path.stat().st_mode & stat.S_IRWXU)

    async def _fill_users_index(self, state: Changes, tree: str) -> None:
        repository, git = self._repository, self._users_git
        if not (await git.ask("rev-parse", "-q", "--verify", f"{tree}^{{tree}}"))[0]:
            await repository.store.copy_out(tree)
        shutil.copy2(self._index, self._git_dir / "index")
        if state.sandboxed:
            # The user's git would run its filters, which may be scripts in this tree.
            git = self._own(repository.store.git).with_index(self._git_dir / "index")
        if tree != state.tree:
            await git("read-tree", "--reset", tree)
        if hidden := (await repository.hidden_files()).others:
            await git.update_index("--assume-unchanged", (await git.entries()).keys() & hidden)

    async def restore(self, state: Changes, *cleaning: str) -> None:
        """Hold `state` again. Ignored files stay."""
        await self._check_out(state)
        await self._git_for(state)("clean", "-ffdq", *cleaning)

    def begin_edits(self) -> None:
        """Ignored files written from now on may be a step's work, as a failed try's are."""
        if not self._mark.exists():
            self._mark.touch()

    async def collect(self, start: Changes, so_far: Changes) -> Changes:
        """`start` moved on to its files. Only for the step that has it."""
        updated = self._index.with_suffix(".new")
        state = await self._store(start, so_far, updated)
        updated.replace(self._index)
        self._mark.unlink(missing_ok=True)
        return state

    async def peek(self, start: Changes, so_far: Changes) -> Changes:
        """`collect` for anybody else, even while a step is at work."""
        with tempfile.TemporaryDirectory() as scratch:
            return await self._store(start, so_far, Path(scratch, "index"))

    async def _store(self, start: Changes, so_far: Changes, updated: Path) -> Changes:
        git, new = self._git_for(start), []
        if self._mark.exists():
            since = self._mark.stat().st_mtime_ns
            new = await new_ignored_sources(git, since, self._repository.root)
            new = [name for name in new if not self.copies.has(name)]
        tree = await store_files(git, self._index, updated, new, trusts_nested=self._is_trusted)
        state = start.moved_to(tree)
        if ignored := {*so_far.ignored, *new}:
            listing = ("ls-files", "-z", "--cached", "--ignored", "--exclude-standard")
            ignored.intersection_update(await git.with_index(updated).names(*listing))
        private = await self._private_files(start, state, so_far)
        copies = await self.copies.edits(start.copies)
        return state._replace(ignored=tuple(sorted(ignored)), private=private, copies=copies)

    async def _private_files(
        self, start: Changes, end: Changes, so_far: Changes
    ) -> tuple[str, ...]:
        if _is_private(self._link):  # By the umask, and so by no step's choice.
            return ()
        changed = await self._repository.changed_files(start.tree, end.tree)
        paths = {*so_far.private, *(file.path for file in changed)}
        return tuple(sorted(path for path in paths if _is_private(self.path / path)))

    async def ignored(self) -> list[str]:
        return await self._own(self._repository.store.git).ignored()

    async def strayed(self) -> list[str]:
        """The files that differ from the state that it holds. A new folder is one name."""
        which = (
            "--modified",
            "--others",
            "--exclude-standard",
            "--directory",
            "--no-empty-directory",
        )
        return await self._own(self._repository.store.git).names("ls-files", "-z", *which)

    def drop_bytecode(self, changed: list[ChangedFile]) -> None:
        """Python and pytest would miss an edit that keeps a file's size and its second."""
        for source in (self.path / file.path for file in changed if file.path.endswith(".py")):
            for stale in (source.parent / "__pycache__").glob(f"{glob.escape(source.stem)}.*.pyc"):
                if stale.parent.resolve().is_relative_to(self.path):
                    stale.unlink(missing_ok=True)

    async def refuse_nested_changes(
        self, changed: list[ChangedFile], instead: str = "without isolation"
    ) -> None:
        """A state holds the files of the user's submodules, but no other repository or commit."""
        touched = await nested_among(self._repository, changed)
        nested = [
            name
            for name in touched
            if not await has_its_first_commit(self.path / name, is_trusted=self._is_trusted)
        ]
        entries = await self._own(self._repository.store.git)("ls-files", "--stage", "-z")
        for name in re.findall(f"\0{SUBMODULE_MODE} [^\t]*\t([^\0]*)", f"\0{entries}"):
            if await _has_changes(self.path / name, is_trusted=self._is_trusted):
                nested.append(name)
        if nested:
            raise StepError(
                f"it changed {listed(sorted(set(nested)))}: a submodule or a nested repository, "
                "whose commits a patch cannot carry. Make that the run's project folder (in a "
                f"terminal: --dir), or {instead}.",
                retry=False,
            )

    async def remove(self) -> None:
        if self._folder.exists():
            self.repair()
            await trio.to_thread.run_sync(remove_folder, self.path)
            # It may never have been added, and the repository may be gone.
            with contextlib.suppress(GitFailed):
                if is_repository(self._repository.root):
                    async with self._repository.lock():
                        await self._repository.git("worktree", "remove", "-ff", str(self.path))
            remove_folder(self._folder)

    @property
    def _is_trusted(self) -> bool:
        return not self.sandbox.exists()

    @property
    def _git_dir(self) -> Path:
        name = Path(os.fsdecode(self._link.read_bytes())).name
        return self._repository.common_dir / "worktrees" / name

    @property
    def _users_git(self) -> Git:
        # Named outright: if a step deleted `.git`, git would look for a repository further up.
        return Git(self.path).with_env(GIT_DIR=self._git_dir).working_in(self.path)

    def _git_for(self, state: Changes) -> Git:
        repository = self._repository
        return self._own(repository.store.git if state.staged else repository.converting_git)

    def _own(self, git: Git) -> Git:
        git = git.with_config(f"core.ignoreCase={ignores_case(self.path)}")
        return self.copies.ignored_by(git).working_in(self.path).with_index(self._index)


def _is_private(path: Path) -> bool:
    return path.is_file() and not path.lstat().st_mode & (stat.S_IRWXG | stat.S_IRWXO)


async def _has_changes(submodule: Path, *, is_trusted: bool) -> bool:
    if is_trusted and is_repository(submodule):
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
