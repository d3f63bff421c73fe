"""On a worker: how each agent call ended, kept until its job has heard it, or for a week."""

from __future__ import annotations

import contextlib
import pickle
import time
from collections.abc import Iterable
from pathlib import Path

import trio

from threadle import Denied, Said, ToolCalled, private_folder, write_atomically
from threadle.agents.contract import AgentEvent
from threadle_dask.messages import Kept

KEPT_S = 7 * 86400
_SWEEP_EVERY_S = 3600


class Gist:
    """The part of a call's events that its record is made of."""

    def __init__(self) -> None:
        self._latest: dict[object, AgentEvent] = {}

    def hear(self, event: AgentEvent) -> None:
        match event:
            case Said():
                pass
            case ToolCalled(tool):
                self._latest[tool] = event
            case Denied():
                self._latest[event] = event
            case _:
                self._latest[type(event)] = event

    @property
    def events(self) -> list[AgentEvent]:
        return list(self._latest.values())


class Keep:
    """What a worker keeps of finished calls. It is on disk, and so outlasts a restart of the
    worker."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def put(self, job: str, call: str, kept: Kept) -> None:
        private_folder(self._folder)
        write_atomically(self._path(job, call), pickle.dumps(kept, protocol=5))

    def get(self, job: str, call: str) -> Kept | None:
        # One that is damaged, or of another version, must not stand in the way of a resume.
        with contextlib.suppress(Exception):
            kept: Kept = pickle.loads(self._path(job, call).read_bytes())
            return kept
        return None

    def drop(self, job: str, but: Iterable[str]) -> None:
        spared = {self._path(job, call) for call in but}
        for path in set(self._folder.glob(f"{job}-*")) - spared:
            path.unlink(missing_ok=True)

    async def sweep(self) -> None:
        while True:
            for path in self._folder.glob("*"):
                with contextlib.suppress(OSError):
                    if time.time() - path.stat().st_mtime > KEPT_S:
                        path.unlink()
            await trio.sleep(_SWEEP_EVERY_S)

    def _path(self, job: str, call: str) -> Path:
        return self._folder / f"{job}-{call}"
