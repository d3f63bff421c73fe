"""Which branch the user's checkout is on. Changes land only where they were tested."""

from __future__ import annotations

import os
from typing import NamedTuple

from threadle import StepError
from threadle_git.changes import Changes
from threadle_git.ledger import Ledger
from threadle_git.repository import Repository

_REBASES = ("rebase-merge", "rebase-apply")
# Aborting one of these would take the applied changes with it.
_OPERATIONS = {
    "MERGE_HEAD": "a merge",
    "CHERRY_PICK_HEAD": "a cherry-pick",
    "REVERT_HEAD": "a revert",
}
_RECORD = "checkouts"
_BRANCHES = "refs/heads/"


class Position(NamedTuple):
    head: str
    """A branch's full name, or a commit if HEAD is detached."""
    operation: str

    @property
    def is_detached(self) -> bool:
        return not self.head.startswith(_BRANCHES)

    def __str__(self) -> str:
        name = self.head.removeprefix(_BRANCHES)
        return f"at {name}" if self.is_detached else f'on the branch "{name}"'


async def position_of(repository: Repository) -> Position:
    git_dir = repository.git_dir
    _, head = await repository.git.ask("symbolic-ref", "-q", "HEAD")
    for rebased in (git_dir / name / "head-name" for name in _REBASES):
        if rebased.exists():
            head = os.fsdecode(rebased.read_bytes()).strip()
    if not head.startswith(_BRANCHES):
        head = await repository.commit_of("HEAD") or ""
    under_way = (what for file, what in _OPERATIONS.items() if (git_dir / file).exists())
    return Position(head, next(under_way, ""))


def note_position(ledger: Ledger, base: str, position: Position) -> None:
    if (known := ledger.read(_RECORD) or {}).get(base) != list(position):
        ledger.write(_RECORD, known | {base: list(position)})


async def refuse_if_moved(repository: Repository, ledger: Ledger, states: list[Changes]) -> None:
    if any((repository.git_dir / name).exists() for name in _REBASES):
        raise StepError(
            "a rebase is under way in the project. Nothing was changed. Finish or abort it.",
            retry=False,
        )
    now = await position_of(repository)
    for then in _positions(ledger, states):
        if not await _is_same_line(repository, then, now):
            raise StepError(
                f"the changes were made {then}, and the project is now {now}. Nothing was "
                'changed. Go back, or give this node a "branch" to commit to.',
                retry=False,
            )
        if now.operation not in ("", then.operation):
            raise StepError(
                f"the project is in the middle of {now.operation}. Nothing was changed. Finish or "
                "abort it.",
                retry=False,
            )


async def last_commit(repository: Repository, ledger: Ledger, states: list[Changes]) -> str | None:
    """The last commit of the branch on which the work began, wherever the checkout is now."""
    now = await position_of(repository)
    then = next(iter(_positions(ledger, states)), now)
    head = now.head if await _is_same_line(repository, then, now) else then.head
    return await repository.commit_of(head) or await repository.commit_of("HEAD")


def _positions(ledger: Ledger, states: list[Changes]) -> list[Position]:
    known = ledger.read(_RECORD) or {}
    return list(dict.fromkeys(Position(*known[s.base]) for s in states if s.base in known))


async def _is_same_line(repository: Repository, then: Position, now: Position) -> bool:
    """A detached HEAD may have gained commits, which no branch or tag then has."""
    if then.head == now.head or not (then.is_detached and now.is_detached):
        return then.head == now.head
    named = ("for-each-ref", "--contains", now.head, "refs/heads", "refs/tags", "refs/remotes")
    return await repository.leads_to(then.head, now.head) and not await repository.git(*named)
