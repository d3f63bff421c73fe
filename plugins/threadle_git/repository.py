"""The user's repository, and the trees in it and in its store."""

from __future__ import annotations

import codecs
import contextlib
import os
import re
from collections.abc import AsyncIterator, Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from threadle import NotFound, ThreadleError
from threadle.sdk.locks import lock_of
from threadle_git.git import NO_MODE, Entry, Git, GitFailed, git_dir_of, root_of
from threadle_git.store import Store

NOBODY = {
    f"GIT_{role}_{field}": value
    for role in ("AUTHOR", "COMMITTER")
    for field, value in (("NAME", "threadle"), ("EMAIL", "threadle@localhost"))
}
_OLDEST_GIT = (2, 38)


class ChangedFile(NamedTuple):
    path: str
    old: Entry
    new: Entry

    @property
    def is_added(self) -> bool:
        return self.old.mode == NO_MODE

    @property
    def is_deleted(self) -> bool:
        return self.new.mode == NO_MODE


class HiddenFiles(NamedTuple):
    """Tracked files that git has been told not to look at."""

    absent: dict[str, Entry]
    """Left out on purpose, as by a sparse checkout."""
    others: list[str]
    """Marked with --assume-unchanged or --skip-worktree."""


def not_in_git(directory: Path, what: str = "a worktree") -> str:
    return (
        f"{what} needs git, and {directory} is not in a git repository. Run `git init` there, "
        "or choose another project folder (in a terminal: --dir)."
    )


class Repository:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.git = Git(root)
        self._staged: dict[object, str | None] = {}
        self._flagged: dict[object, list[tuple[bytes, ...]]] = {}
        self._last_diff = ("", "", "")

    @classmethod
    async def around(cls, directory: Path) -> Repository:
        if (root := root_of(directory)) is None:
            raise ThreadleError(not_in_git(directory))
        version = await Git(root)("version")
        if tuple(map(int, re.findall(r"\d+", version)[:2])) < _OLDEST_GIT:
            raise ThreadleError(f"worktrees need git 2.38 or later, and this is {version}")
        if root != directory and (await Git(directory).ask("check-ignore", "-q", "."))[0]:
            raise ThreadleError(
                f"the repository {root} ignores {directory}, so a worktree would not hold its "
                "files. Run `git init` there, or stop ignoring it."
            )
        return cls(root)

    @cached_property
    def git_dir(self) -> Path:
        return git_dir_of(self.root)

    @cached_property
    def common_dir(self) -> Path:
        """What all of the repository's worktrees share."""
        if (link := self.git_dir / "commondir").exists():
            return (self.git_dir / os.fsdecode(link.read_bytes().rstrip(b"\r\n"))).resolve()
        return self.git_dir

    @cached_property
    def store(self) -> Store:
        return Store(self.git, self.common_dir)

    @property
    def converting_git(self) -> Git:
        """The user's git, with its filters and drivers, but on the store's objects."""
        objects = self.store.folder / "objects"
        return self.git.with_env(GIT_DIR=self.git_dir, GIT_OBJECT_DIRECTORY=objects)

    def lock(self) -> contextlib.AbstractAsyncContextManager[None]:
        return lock_of(self.common_dir)

    async def commit_of(self, name: str) -> str | None:
        return (await self.git.ask("rev-parse", "-q", "--verify", f"{name}^{{commit}}"))[1] or None

    async def leads_to(self, commit: str, tip: str) -> bool:
        if not await self.commit_of(commit):
            return False
        return (await self.git.ask("merge-base", "--is-ancestor", commit, tip))[0]

    async def checkout_of(self, branch: str) -> str | None:
        """The folder in which the branch is checked out, if it is."""
        for entry in (await self.git("worktree", "list", "--porcelain", "-z")).split("\0\0"):
            if f"branch refs/heads/{branch}" in (facts := entry.split("\0")):
                return facts[0].removeprefix("worktree ")
        return None

    async def empty_tree(self) -> str:
        return await self.git("mktree")

    async def has_tree(self, tree: str) -> bool:
        objects = self.store.git if self.store.exists else self.git
        return (await objects.ask("rev-parse", "-q", "--verify", f"{tree}^{{tree}}"))[0]

    async def with_entries(self, tree: str, entries: Mapping[str, Entry]) -> str:
        """The tree with these files set or removed."""
        if not entries:
            return tree
        with self.store.git.scratch_index() as git:
            await git("read-tree", tree)
            await git.set_entries(entries)
            return await git.write_tree()

    async def staged_tree(self) -> str | None:
        """None in the middle of a merge with conflicts."""
        if (stamp := self._index_stamp()) not in self._staged:
            tree = None
            with (
                self.git.scratch_index(self.git_dir / "index") as git,
                contextlib.suppress(GitFailed),
            ):
                tree = await git("write-tree")
            self._staged = {stamp: tree}
        return self._staged[stamp]

    async def hidden_files(self) -> HiddenFiles:
        if (flagged := self._flagged.get(stamp := self._index_stamp())) is None:
            listing = b"\0" + await self.git.raw("ls-files", "-v", "--stage", "-z")
            flagged = re.findall(rb"\0([hsS]) (\d+) (\w+) 0\t([^\0]*)", listing)
            self._flagged = {stamp: flagged}
        hidden, exists = HiddenFiles({}, []), cache(os.path.lexists)
        for flag, mode, object_id, name in flagged:
            path = os.fsdecode(name)
            full = f"{self.root}/{path}"
            if flag == b"h" or (exists(full.rpartition("/")[0]) and os.path.lexists(full)):
                hidden.others.append(path)
            else:
                hidden.absent[path] = Entry(mode.decode(), object_id.decode())
        return hidden

    def _index_stamp(self) -> object:
        # Git never writes an index in place.
        info = index.stat() if (index := self.git_dir / "index").exists() else None
        return info and (info.st_ino, info.st_size, info.st_ctime_ns)

    async def own_excludes(self) -> bytes:
        """The patterns that no `.gitignore` holds: the user's, then this clone's, which win."""
        _, named = await self.git.ask("config", "--path", "core.excludesFile")
        usual = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git/ignore")
        files = (self.root / (named or usual), self.common_dir / "info/exclude")
        texts = (file.read_bytes() for file in files if file.is_file())
        return b"\n".join(text.removeprefix(codecs.BOM_UTF8) for text in texts)

    async def changed_files(self, old: str, new: str) -> list[ChangedFile]:
        # Changes are often checked, and then applied.
        if self._last_diff[:2] != (old, new):
            listing = os.fsdecode(await self._diff_tree(old, new, "-z", "--no-renames"))
            self._last_diff = (old, new, listing)
        fields = self._last_diff[2].split("\0")
        facts = (field[1:].split() for field in fields[:-1:2])
        return [
            ChangedFile(path, Entry(old_mode, old_id), Entry(new_mode, new_id))
            for (old_mode, new_mode, old_id, new_id, _), path in zip(
                facts, fields[1::2], strict=True
            )
        ]

    async def diff(self, old: str, new: str, *form: str) -> bytes:
        """The diff of two trees: by default, a patch that `git apply` takes."""
        return await self._diff_tree(old, new, "-M", *(form or ("-p", "--binary")))

    async def _diff_tree(self, old: str, new: str, *form: str) -> bytes:
        async with self.needing(new):
            return await self.converting_git.raw("diff-tree", "-r", *form, old, new)

    @contextlib.asynccontextmanager
    async def needing(self, tree: str) -> AsyncIterator[None]:
        """Explains git's failure if that tree is not here, as for a job from a backup."""
        try:
            yield
        except GitFailed:
            if await self.has_tree(tree):
                raise
            raise NotFound(
                f"the repository {self.root} lacks this job's changes. They are in .git/threadle "
                "of the one that it ran in, which a clone does not copy. Copy that folder here."
            ) from None
