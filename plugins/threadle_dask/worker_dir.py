"""A host's own folder. Workers that share a config dir each take another."""

from __future__ import annotations

import contextlib
import itertools
import os
from collections.abc import Iterator
from pathlib import Path

import trio

from threadle import App, Mirrors, Refused, locked, private_folder, write_atomically
from threadle.errors import Missing
from threadle.process.tree import end_owned
from threadle_dask.keep import Keep


def mirrors_of(app: App) -> Mirrors:
    if mirrors := app.registry.service(Mirrors):
        return mirrors
    why = f"no plugin can carry a project's files to another machine.{app.registry.disabled_hint}"
    raise Refused(Missing(why))


class WorkerDir:
    """A worker that is started again gets the same paths, by which agents know their sessions."""

    def __init__(self, app: App, folder: Path) -> None:
        self.app = app
        self.jobs = private_folder(folder / "jobs")
        self.keep = Keep(folder / "kept")
        if not (folder / "id").exists():
            write_atomically(folder / "id", os.urandom(8).hex().encode())
        self.id = (folder / "id").read_text()

    def owner(self, job: str) -> str:
        """The mark of the job's processes here."""
        return f"{self.id}-{job}"

    async def clear(self, job: str) -> None:
        await end_owned(self.owner(job))
        await trio.to_thread.run_sync(mirrors_of(self.app).remove, self.jobs / job)


@contextlib.contextmanager
def taking_worker_dir(app: App) -> Iterator[WorkerDir]:
    for number in itertools.count(1):
        folder = (app.plugin_folder("dask") / "v1" / str(number)).resolve()
        with locked(folder, wait=False) as held:
            if held:
                yield WorkerDir(app, folder)
                return
