"""The record of each task. It outlives the task's job, so that a backlog knows what is done."""

from __future__ import annotations

import contextlib
import hashlib
import os
from pathlib import Path
from typing import Any, Literal, NamedTuple

from threadle import App, NotFound, locked, private_folder
from threadle.sdk.locks import lock_of
from threadle.store.files import read_stored, write_stored


class Task(NamedTuple):
    key: str
    directory: str
    title: str
    text: str
    branch: str
    base: str
    """The local branch that it is to land on. Empty if it began at another kind of ref."""
    start: str
    """The commit that it began at."""
    test: str
    setup: str
    created_at: int
    job_id: str = ""
    issue: int | None = None
    sandboxed: bool = False
    closed: Literal["", "landed", "dropped"] = ""
    left_out: str = ""
    """Why it could not be landed."""
    since: str = ""
    tip: str = ""
    """`since` and `tip` are the commits that its diff was last seen to compare."""
    size: tuple[int, ...] = (0, 0, 0)


def key_of(*identity: object) -> str:
    """Without an identity, a key that no other task has."""
    return hashlib.sha256(ascii(identity or os.urandom(16)).encode()).hexdigest()[:16]


class TaskStore:
    def __init__(self, app: App) -> None:
        self.folder = app.plugin_folder("tasks") / "v1"

    def get(self, key: str) -> Task | None:
        stored = read_stored(self._path(key))
        return Task(**{k: v for k, v in stored.items() if k in Task._fields}) if stored else None

    def all(self) -> list[Task]:
        """Oldest first."""
        tasks = (self.get(path.stem) for path in self.folder.glob("*.json"))
        return sorted(filter(None, tasks), key=lambda task: task.created_at)

    def named(self, name: str) -> Task:
        """By its job's id."""
        for task in reversed(self.all()):
            if name == task.job_id:
                return task
        raise NotFound(f'"{name[:200]}" is no task. `threadle review --list` shows the tasks.')

    def save(self, task: Task) -> Task:
        private_folder(self.folder)
        write_stored(self._path(task.key), task._asdict())
        return task

    def change(self, task: Task, **changes: Any) -> Task:
        """Change the record as it is now, which another process may have written to."""
        with locked(self.folder):
            return self.save((self.get(task.key) or task)._replace(**changes))

    def forget_unless_started(self, task: Task) -> None:
        if not (self.get(task.key) or task).job_id:
            self._path(task.key).unlink(missing_ok=True)

    def claim(self, key: str) -> contextlib.AbstractContextManager[bool]:
        """Yields False if another process, or another request, has the key."""
        return locked(self.folder / "locks" / key, wait=False)

    def turn(self, key: str) -> contextlib.AbstractAsyncContextManager[None]:
        """Wait until the key can be claimed."""
        return lock_of(self.folder / "locks" / key)

    def _path(self, key: str) -> Path:
        return self.folder / f"{key}.json"
