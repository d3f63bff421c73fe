"""What the plugin for git offers others: the branches of a project's repository."""

from __future__ import annotations

from typing import NamedTuple, Protocol


class DiffSize(NamedTuple):
    files: int = 0
    added: int = 0
    removed: int = 0


class Branches(Protocol):
    """Those of one repository. Every method raises `ThreadleError` with the fix."""

    async def tips(self, merged_into: str | None = None) -> dict[str, str]:
        """By name: the last commit of each local branch, or of each that a commit holds."""

    async def current(self) -> str | None:
        """The branch that is checked out, unless HEAD is detached."""

    async def commit(self, ref: str) -> str: ...

    async def has_uncommitted_work(self) -> bool: ...

    async def contains(self, tip: str, commit: str) -> bool: ...

    async def fork_point(self, one: str, other: str) -> str:
        """The last commit that both have."""

    async def size(self, old: str, new: str) -> DiffSize: ...

    async def diff(self, old: str, new: str, *, stat: bool = False) -> str:
        """A byte that is not UTF-8 is given as a lone surrogate."""

    async def merge(self, into: str, commit: str, message: str) -> tuple[str | None, list[str]]:
        """A commit that holds both, on no branch; or else None, and the files that conflict."""

    async def advance(self, branch: str, old: str, new: str) -> bool:
        """Fast-forward the branch, and its files where it is checked out. False if it is no longer
        at `old`."""

    async def delete(self, branch: str, tip: str) -> bool:
        """False if it is checked out, or no longer at `tip`."""


class Repositories(Protocol):
    async def branches(self, directory: str) -> Branches: ...
