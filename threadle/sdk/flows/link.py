"""The line between a workflow's threads and the engine. Both sides send JSON objects."""

from __future__ import annotations

import itertools
import json
import queue
import threading
from collections.abc import Callable
from typing import Any

Message = dict[str, Any]


class Stopped(BaseException):
    """The job is ending. It is no `Exception`, so that `except Exception` lets it pass."""


class Link:
    def __init__(self, write: Callable[[str], None]) -> None:
        """`write` takes one message, and raises `OSError` if nobody reads any more."""
        self.threads: set[int] = set()
        """The ids of the threads that are running the user's code."""
        self.is_closed = False
        self._write = write
        self._ids = itertools.count(1)
        self._waiting: dict[int, queue.SimpleQueue[Message | None]] = {}
        self._lock = threading.Lock()

    def tell(self, message: Message) -> None:
        try:
            if not self.is_closed:
                return self._write(json.dumps(message))
        except OSError:
            pass
        raise Stopped

    def ask(self, message: Message) -> Message:
        """Block until the engine has replied."""
        number, replies = next(self._ids), queue.SimpleQueue[Message | None]()
        with self._lock:
            self._waiting[number] = replies
        try:
            self.tell({**message, "id": number})
            reply = replies.get()
        finally:
            with self._lock:
                del self._waiting[number]
        if reply is None or reply.get("stop"):
            raise Stopped
        return reply

    def deliver(self, line: str | bytes) -> None:
        reply = json.loads(line)
        if replies := self._waiting.get(reply["id"]):
            replies.put(reply)

    def close(self) -> None:
        """Raise `Stopped` in each thread: at once if it waits for a step, else at its next line."""
        with self._lock:
            self.is_closed = True
            for replies in self._waiting.values():
                replies.put(None)
            is_all_waiting = len(self._waiting) >= len(self.threads)
            if not is_all_waiting:
                import ctypes

                for thread in self.threads:
                    interrupt = ctypes.pythonapi.PyThreadState_SetAsyncExc
                    interrupt(ctypes.c_ulong(thread), ctypes.py_object(Stopped))

    def enter(self) -> None:
        with self._lock:
            self.threads.add(threading.get_ident())

    def leave(self) -> None:
        with self._lock:
            self.threads.discard(threading.get_ident())
