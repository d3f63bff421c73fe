"""A copy of a project on another machine: a shallow repository and its worktrees."""

from __future__ import annotations

from pathlib import Path

from threadle import StepError, private_folder
from threadle.sdk.repo_sync import Snapshot
from threadle_git.changes import Changes
from threadle_git.git import Git
from threadle_git.repository import Repository
from threadle_git.worktree import Worktree

_SHA1_CHARS = 40
# This machine's own git settings must not decide what the files hold, or which come back.
_CONFIG = "[core]\nautocrlf = false\nexcludesFile = /dev/null\nattributesFile = /dev/null\n"


class GitMirror:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._repository: Repository | None = None
        self._heads: set[str] = set()
        self._began: dict[int, Snapshot] = {}
        self._holds: dict[int, Snapshot] = {}
        """What each checkout holds, for the checkouts in which nothing has worked since they were
        last read."""

    async def receive(self, snapshot: Snapshot, pack: bytes) -> None:
        repository = self._repository = self._repository or await self._create(snapshot)
        if snapshot.head and snapshot.head not in self._heads:
            with (repository.root / ".git/shallow").open("a") as shallow:
                shallow.write(f"{snapshot.head}\n")
            self._heads.add(snapshot.head)
        await repository.git("index-pack", "--stdin", "--keep", stdin=pack)

    async def check_out(self, number: int, snapshot: Snapshot, *, keep_ignored: bool) -> Path:
        worktree = self._worktree(number)
        if self._holds.pop(number, None) != snapshot or not keep_ignored:
            state = _state_of(snapshot)
            await worktree.start_over(state, snapshot.head, keep_ignored=keep_ignored)
        self._began[number] = snapshot
        worktree.begin_edits()
        (directory := worktree.path / snapshot.within).mkdir(parents=True, exist_ok=True)
        return directory

    async def changes(self, number: int) -> tuple[bytes, str, StepError | None]:
        assert self._repository is not None
        worktree, before = self._worktree(number), self._began[number].files
        state = _state_of(self._began[number])
        after = (await worktree.collect(state, state)).tree
        changed = [] if after == before else await self._repository.changed_files(before, after)
        patch = await self._repository.diff(before, after) if changed else b""
        try:
            await worktree.refuse_nested_changes(changed, "on your own machine")
        except StepError as error:
            return patch, after, error
        self._holds[number] = self._began[number]._replace(files=after)
        return patch, after, None

    def _worktree(self, number: int) -> Worktree:
        assert self._repository is not None
        return Worktree(self._repository, self._folder / str(number), self._repository.root.name)

    async def _create(self, snapshot: Snapshot) -> Repository:
        root = private_folder(self._folder / "objects" / snapshot.name)
        hashing = "sha1" if len(snapshot.files) == _SHA1_CHARS else "sha256"
        await Git(root)("init", "-q", "--template=", f"--object-format={hashing}")
        with (root / ".git/config").open("a") as config:
            config.write(_CONFIG)
        info = private_folder(root / ".git/info")
        (info / "exclude").write_bytes(snapshot.excludes)
        # A filter such as LFS would want a remote, and there is none.
        (info / "attributes").write_text("* -filter\n")
        return Repository(root)


def _state_of(snapshot: Snapshot) -> Changes:
    return Changes("", snapshot.files, snapshot.files, staged=snapshot.staged)
