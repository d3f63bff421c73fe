"""The `Branches` of a repository, for other plugins."""

from __future__ import annotations

import re
from pathlib import Path

from threadle import Refused
from threadle.sdk.branches import DiffSize
from threadle_git import signing
from threadle_git.diffs import summary
from threadle_git.git import Git, GitFailed
from threadle_git.merging import merge_commits
from threadle_git.repository import Repository
from threadle_git.starting import commit_named


class GitBranches:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._git = repository.git

    async def tips(self, merged_into: str | None = None) -> dict[str, str]:
        form = "--format=%(refname:lstrip=2) %(objectname)"
        only = [f"--merged={merged_into}"] if merged_into else []
        lines = (await self._git("for-each-ref", form, *only, "refs/heads")).split("\n")
        return dict(line.split(" ") for line in lines if line)

    async def current(self) -> str | None:
        _, head = await self._git.ask("symbolic-ref", "-q", "HEAD")
        return head.removeprefix("refs/heads/") or None

    async def commit(self, ref: str) -> str:
        return commit_named(self._repository.root, ref)

    async def has_uncommitted_work(self) -> bool:
        return bool(await self._git("status", "--porcelain", "--", ":/", ":(exclude).threadle"))

    async def contains(self, tip: str, commit: str) -> bool:
        return await self._repository.leads_to(commit, tip)

    async def fork_point(self, one: str, other: str) -> str:
        return await self._git("merge-base", one, other)

    async def size(self, old: str, new: str) -> DiffSize:
        counts = re.findall(
            rb"(?m)^(\S+)\t(\S+)\t", await self._repository.diff(old, new, "--numstat")
        )
        added, removed = (sum(int(c[side]) for c in counts if c[side] != b"-") for side in (0, 1))
        return DiffSize(len(counts), added, removed)

    async def diff(self, old: str, new: str, *, stat: bool = False) -> str:
        if stat:
            return await summary(self._repository, old, new)
        return (await self._repository.diff(old, new, "-p")).decode(errors="surrogateescape")

    async def merge(self, into: str, commit: str, message: str) -> tuple[str | None, list[str]]:
        if await self.contains(commit, into):
            return commit, []
        tree, conflicts = await merge_commits(self._git, [into, commit])
        if conflicts:
            return None, conflicts
        return await signing.commit(self._repository, tree, [into, commit], message), []

    async def advance(self, branch: str, old: str, new: str) -> bool:
        async with self._repository.lock():
            if await self._repository.commit_of(ref := f"refs/heads/{branch}") != old:
                return False
            if (checkout := await self._repository.checkout_of(branch)) is None:
                await self._git("update-ref", "-m", "threadle land", ref, new, old)
                return True
            try:
                careful = ("--ff-only", "--no-autostash", "--no-overwrite-ignore")
                await Git(Path(checkout))("merge", "-q", *careful, new)
            except GitFailed as error:
                raise Refused(f'"{branch}" was not moved: {error}') from None
        return True

    async def delete(self, branch: str, tip: str) -> bool:
        async with self._repository.lock():
            is_there = await self._repository.commit_of(ref := f"refs/heads/{branch}") == tip
            if not is_there or await self._repository.checkout_of(branch):
                return False
            await self._git("update-ref", "-d", ref, tip)
        return True
