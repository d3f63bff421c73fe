"""The user's side of a mirror: what is sent, and the changes that come back."""

from __future__ import annotations

import os
from collections import defaultdict
from pathlib import Path

from threadle import App, ThreadleError
from threadle.sdk.repo_sync import Snapshot
from threadle_git.changes import Changes
from threadle_git.git import GitFailed, listed, nul_joined
from threadle_git.present import present_files
from threadle_git.repository import ChangedFile, Repository
from threadle_git.submodules import nested_among
from threadle_git.to_files import apply_to_files


class GitOrigin:
    def __init__(self, app: App) -> None:
        self._home = app.home
        self._repositories: dict[Path, Repository] = {}
        self._excludes: bytes | None = None
        self._added: dict[Path, set[str]] = defaultdict(set)
        """By repository: what workers have made. It goes back even if git ignores it."""

    async def snapshot(self, directory: Path) -> Snapshot:
        repository = await self._around(directory)
        # With the lock, no other step's changes are seen half made.
        async with repository.lock():
            files, all_staged = await present_files(
                repository, self._home, self._added[repository.root]
            )
            head = await repository.commit_of("HEAD")
            staged = await repository.staged_tree() or all_staged
        within = str(directory.relative_to(repository.root))
        if self._excludes is None:
            self._excludes = await repository.own_excludes()
        return Snapshot(repository.root.name, within, head, staged, files, self._excludes)

    async def pack(
        self, directory: Path, snapshot: Snapshot, sent: set[str]
    ) -> tuple[bytes, set[str]]:
        if not (tops := {snapshot.head or snapshot.files, snapshot.staged, snapshot.files} - sent):
            return b"", set()
        git = (await self._around(directory)).converting_git
        found = await git("rev-list", "--objects", "--no-object-names", "--no-walk", *tops)
        ids = set(found.split()) - sent
        wanted = "".join(f"{each}\n" for each in ids).encode()
        return await git.raw("pack-objects", "--stdout", "-q", stdin=wanted), ids

    async def apply(self, directory: Path, files: str, patch: bytes) -> None:
        repository = await self._around(directory)
        # Only into an index, which takes no path through `.git`, `..` or a link.
        with repository.store.git.scratch_index() as git:
            await git("read-tree", files)
            try:
                await git("apply", "--cached", "--whitespace=nowarn", stdin=patch)
            except GitFailed as error:
                raise ThreadleError(f"its changes are refused: {error}.") from None
            tree = await git("write-tree")
        changed = await repository.changed_files(files, tree)
        await self._refuse_strays(repository, directory, changed)
        added = {file.path for file in changed if file.is_added}
        rebuilt = await _rebuilt_files(repository, changed)
        state = Changes("", files, tree, staged=files)
        await apply_to_files(repository, None, [state], self._home, rebuilt)
        self._added[repository.root] |= added - rebuilt

    async def _refuse_strays(
        self, repository: Repository, directory: Path, changed: list[ChangedFile]
    ) -> None:
        root, home = repository.root, Path(os.path.realpath(self._home))
        strays = await nested_among(repository, changed) + [
            file.path
            for file in changed
            if not (root / file.path).is_relative_to(directory)
            or (home.is_relative_to(root) and (root / file.path).is_relative_to(home))
        ]
        if strays:
            raise ThreadleError(
                f"it changed {listed(strays)}, which is not among the files of {directory}. "
                "Nothing was changed."
            )

    async def _around(self, directory: Path) -> Repository:
        if directory not in self._repositories:
            self._repositories[directory] = await Repository.around(directory)
        return self._repositories[directory]


async def _rebuilt_files(repository: Repository, changed: list[ChangedFile]) -> set[str]:
    """Ignored files that we have too. The worker never got them, and so takes them for new."""
    here = [f.path for f in changed if f.is_added and os.path.lexists(repository.root / f.path)]
    if not here or any(Path(file.path).name == ".gitignore" for file in changed):
        return set()
    _, names = await repository.git.ask("check-ignore", "-z", "--stdin", stdin=nul_joined(here))
    return set(names.split("\0")[:-1])
