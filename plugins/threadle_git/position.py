"""Which branch the user's checkout is on. Changes land only where they were tested."""

from __future__ import annotations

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
_RECORD = "positions"


async def position_of(repository: Repository) -> str:
    """In words that follow "the checkout is"."""
    _, branch = await repository.git.ask("symbolic-ref", "-q", "HEAD")
    name = branch.removeprefix("refs/heads/")
    where = f'on the branch "{name}"' if name else f"at {await repository.commit_of('HEAD')}"
    under_way = (what for file, what in _OPERATIONS.items() if (repository.git_dir / file).exists())
    return where + "".join(f" in the middle of {what}" for what in under_way)


def note_position(ledger: Ledger, base: str, position: str) -> None:
    if (known := ledger.read(_RECORD) or {}).get(base) != position:
        ledger.write(_RECORD, known | {base: position})


async def refuse_if_moved(repository: Repository, ledger: Ledger, states: list[Changes]) -> None:
    if any((repository.git_dir / name).exists() for name in _REBASES):
        raise StepError(
            "a rebase is under way in the project. Nothing was changed. Finish or abort it.",
            retry=False,
        )
    known, now = ledger.read(_RECORD) or {}, await position_of(repository)
    for then in (known.get(state.base, now) for state in states):
        if then != now:
            raise StepError(
                f"the changes were made {then}, and the project is now {now}. Nothing was "
                'changed. Go back, or give this node a "branch" to commit to.',
                retry=False,
            )
