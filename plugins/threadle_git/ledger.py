"""What one job has done with worktrees, kept so that any later process can go on or tidy up."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any, Literal, NamedTuple

from threadle import App, json_bytes, private_folder, write_atomically
from threadle_git.changes import Changes
from threadle_git.places import ledger_folder
from threadle_git.repository import Repository
from threadle_git.worktree import Worktree


class Work(NamedTuple):
    """One step's time in a worktree."""

    fingerprint: str
    node: str
    place: str
    began: float
    worktree: int | None
    """The worktree's number, or None for a result that was taken from another job."""
    edits: bool
    start: Changes
    result: Changes
    """While it is `working`, the worktree may hold more."""
    status: Literal["working", "stopped", "failed", "done"] = "working"

    def to_json(self) -> dict[str, Any]:
        return self._asdict() | {"start": self.start.to_json(), "result": self.result.to_json()}


class Ledger:
    """A job's record of its worktrees. Only the job's owner writes it."""

    def __init__(self, app: App, job_id: str) -> None:
        self.job_id = job_id
        self.folder = ledger_folder(app, job_id)
        self.worktrees = self.folder / "trees"
        self._kept: set[str] = set()

    def worktree(self, repository: Repository, number: int) -> Worktree:
        """The worktree of that number. It keeps its folder when the project is renamed: an agent's
        session is tied to that."""
        name = Path(self.read("repository") or repository.root).name
        return Worktree(repository, self.worktrees / str(number), name)

    def works(self) -> dict[str, Work]:
        """The steps' work, by fingerprint, oldest first."""
        found = []
        for path in self.folder.glob("step-*.json"):
            data = self.read(path.stem)
            states = {key: Changes.from_json(data[key]) for key in ("start", "result")}
            found.append(Work(**data | states))
        return {work.fingerprint: work for work in sorted(found, key=lambda work: work.began)}

    async def note(self, repository: Repository, work: Work) -> None:
        """Record the work. Its states are safe from then on, until the job is pruned."""
        trees = (*work.start.history, *work.result.history, *work.result.copies)
        committed = (commit.tree for commit in work.result.commits)
        await self.keep(repository, *trees, *committed, work.start.staged)
        self.write_work(work)

    async def keep(self, repository: Repository, *trees: str) -> None:
        self.belongs_to(repository)
        if new := set(filter(None, trees)) - self._kept:
            await repository.store.keep(self.job_id, new)
            self._kept |= new

    def write_work(self, work: Work) -> None:
        self.write(f"step-{work.fingerprint}", work.to_json())

    def built(self) -> dict[int, set[Changes]]:
        """By worktree that has build products: the states for which they are right."""
        return {
            int(path.stem.removeprefix("built-")): set(map(Changes.from_json, self.read(path.stem)))
            for path in self.folder.glob("built-*.json")
        }

    def note_built(self, worktree: int, states: set[Changes]) -> None:
        if states:
            self.write(f"built-{worktree}", [state.to_json() for state in states])
        else:
            (self.folder / f"built-{worktree}.json").unlink(missing_ok=True)

    def belongs_to(self, repository: Repository) -> None:
        if not self.read("repository"):
            self.write("repository", str(repository.root))

    def read(self, name: str) -> Any:
        try:
            return json.loads((self.folder / f"{name}.json").read_bytes())
        except FileNotFoundError:
            return None

    def write(self, name: str, content: object) -> None:
        write_atomically(private_folder(self.folder) / f"{name}.json", json_bytes(content))
