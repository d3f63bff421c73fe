"""Follows the journal for all listeners at once.

Recent events are kept in a ring of bounded size. A listener that is behind it, because it is slow
or has been away, reads from the journal at its own pace. No job ever waits for a listener.
"""

from __future__ import annotations

import itertools
import logging
import threading
from collections import deque
from collections.abc import AsyncGenerator
from typing import Any

import trio

from threadle import App, Busy, ThreadleError
from threadle.engine.wakeup import Wakeup
from threadle.store.journal.doorbell import answer_doorbell
from threadle.store.journal.jobs import Journal
from threadle_web.messages import Frame, frame, frame_of

MOST_LISTENERS = 100
RING_BYTES = 2 << 20
PING_S = 15
_PAGE = 500
_CHUNK_FRAMES = 500
_LOOK_S = 1
"""For news of which nobody tells: our own jobs call `poke`, and other processes ring."""

_log = logging.getLogger("threadle")


class Events:
    def __init__(self, app: App) -> None:
        self.listeners = 0
        self._app = app
        self._ring: deque[Frame] = deque()
        self._ring_bytes = 0
        self._end = 0
        """How many frames have ever gone into the ring."""
        self._cursor = 0
        self._news = Wakeup()
        self._poked = threading.Event()
        self._closing = False

    def poke(self) -> None:
        """Wake the listeners. For any thread: the journal has grown."""
        self._poked.set()

    def publish(self, kind: str, data: dict[str, Any]) -> None:
        self._add([frame({**data, "type": kind})])

    def close(self) -> None:
        self._closing = True
        self._news.ring()
        self.poke()

    async def run(self) -> None:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._answer_doorbell)
            await self._follow()
            nursery.cancel_scope.cancel()

    async def _answer_doorbell(self) -> None:
        try:
            await answer_doorbell(self._app.home, self.poke)
        except OSError as error:
            _log.warning("other processes' events will come up to %s s late: %s", _LOOK_S, error)

    async def _follow(self) -> None:
        with Journal(self._app.home) as journal:
            while not self._closing:
                if not self.listeners:
                    await self._news.wait()
                    continue
                try:
                    frames = await trio.to_thread.run_sync(self._next_frames, journal)
                except ThreadleError as error:
                    _log.warning("events are held up: %s", error)
                    await self._news.wait(PING_S)
                    continue
                self._cursor = max([self._cursor, *(each.id or 0 for each in frames)])
                self._add(frames)

    def listen(self, after: int | None, job_id: str | None) -> AsyncGenerator[bytes, None]:
        """The events as they come. With no id to go on from, or one that this journal never gave,
        it starts at now."""
        if self.listeners >= MOST_LISTENERS:
            raise Busy(f"there are {MOST_LISTENERS} listeners already. Close some tabs.")
        with Journal(self._app.home) as journal:
            last = journal.last_event_id()
            if job_id is not None:
                journal.job(job_id)
        return self._stream(last if after is None else min(after, last), last, job_id)

    async def _stream(
        self, cursor: int, last: int, job_id: str | None
    ) -> AsyncGenerator[bytes, None]:
        if not self.listeners:
            self._cursor = last
            self._news.ring()
        self.listeners += 1
        try:
            while not self._closing:
                # The ring has all that comes after this point, and the journal all before it.
                position = self._end
                yield frame({"type": "sync"}, cursor).content
                more = True
                while more and not self._closing:
                    frames = await trio.to_thread.run_sync(self._stored_frames, cursor, job_id)
                    more, cursor = len(frames) == _PAGE, frames[-1].id or 0 if frames else cursor
                    yield b"".join(each.content for each in frames)
                while not self._closing and (behind := self._end - position) <= len(self._ring):
                    if not behind:
                        with trio.move_on_after(PING_S) as quiet:
                            await self._news.wait()
                        if quiet.cancelled_caught:
                            yield b": ping\n\n"
                        continue
                    frames = [*itertools.islice(reversed(self._ring), behind)][::-1][:_CHUNK_FRAMES]
                    position += len(frames)
                    wanted = [each for each in frames if _is_wanted(each, cursor, job_id)]
                    cursor = max([cursor, *(each.id or 0 for each in wanted)])
                    if wanted:
                        yield b"".join(each.content for each in wanted)
        finally:
            self.listeners -= 1

    def _add(self, frames: list[Frame]) -> None:
        self._ring.extend(frames)
        self._end += len(frames)
        self._ring_bytes += sum(len(each.content) for each in frames)
        while self._ring_bytes > RING_BYTES:
            self._ring_bytes -= len(self._ring.popleft().content)
        self._news.ring()

    def _next_frames(self, journal: Journal) -> list[Frame]:
        while self.listeners and not self._closing:
            self._poked.clear()
            if events := journal.news(self._cursor, _PAGE):
                return [frame_of(event) for event in events]
            self._poked.wait(_LOOK_S)
        return []

    def _stored_frames(self, after: int, job_id: str | None) -> list[Frame]:
        with Journal(self._app.home) as journal:
            job = None if job_id is None else journal.job(job_id)
            return [frame_of(event) for event in journal.news(after, _PAGE, job)]


def _is_wanted(candidate: Frame, cursor: int, job_id: str | None) -> bool:
    return (candidate.id is None or candidate.id > cursor) and job_id in (None, candidate.job_id)
