"""What a run needs of whoever starts it: the terminal, the server or a script."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, TypeVar, TypeVarTuple

import trio

from threadle.actions.target import Target
from threadle.app import App
from threadle.engine.plan import Plan
from threadle.engine.run import POLL_S
from threadle.engine.wakeup import Wakeup
from threadle.store.events import Event, Log
from threadle.store.journal.jobs import Job, Journal
from threadle.store.journal.writer import Committer

if TYPE_CHECKING:
    from threadle.actions.agent_clis import AskToTrust
    from threadle.engine.gates import Gatekeeper


T = TypeVar("T")
Args = TypeVarTuple("Args")


class Started(NamedTuple):
    job: Job
    target: Target
    plan: Plan
    resumed: bool


class Frontend:
    """Whoever starts a run. As it stands, it shows nothing and can answer nothing."""

    gatekeeper: Gatekeeper | None = None
    ask_to_trust: AskToTrust | None = None
    detached = False
    """The job is the server's: `stop` only suspends it, and the next server may adopt it."""
    committer: Committer | None = None
    """What the jobs of one process share to write with; with None, a job has its own."""

    def __init__(self) -> None:
        self.stop = trio.Event()
        self.wakeup = Wakeup(POLL_S)

    def journal(self, app: App) -> contextlib.AbstractContextManager[Journal]:
        """The connection with which the job reads, on the event loop."""
        return Journal(app.home)

    async def run_blocking(self, work: Callable[[*Args], T], *args: *Args) -> T:
        """Do what is slow for a large graph, or may wait for a lock."""
        return work(*args)

    def is_watched(self) -> bool:
        """Whether a person may be looking, and so is asked when an agent needs a permission."""
        return False

    def check(self, plan: Plan) -> None:
        """A last chance to refuse, before anything is stored or spent."""

    async def confirm(self, why: str, manifest: list[str]) -> bool | None:
        """Whether the user agrees to run this; None if there is nobody to ask."""
        return None

    def started(self, started: Started) -> None:
        pass

    def listen(self, event: Event) -> None:
        pass

    def warn(self, message: str) -> None:
        """About something that went wrong after the job's log had ended."""
        self.listen(Log(f"⚠ {message}"))
