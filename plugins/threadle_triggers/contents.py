"""Notices changes by content. Looking, unlike events, works on any file system and has no quota."""

from __future__ import annotations

import contextlib
import hashlib
import stat
import time
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping
from pathlib import Path

import trio

from threadle_triggers.globs import Globs

State = Mapping[str, str]
"""A hash for each name."""
Look = Callable[[], Awaitable[State]]

QUIET_S = 0.8
_EVERY_S = 0.5
_REST_FOR_EACH_S = 20
_LONGEST_REST_S = 10
_READ_BYTES = 64 << 20
_COARSEST_CLOCK_NS = 2_000_000_000


class Contents:
    """A file is read again only if its size or its times have changed."""

    def __init__(self, globs: Globs, directory: Path, without: Collection[Path]) -> None:
        self._globs = globs
        self._directory = directory
        self._without = without
        self._known: dict[str, tuple[object, str]] = {}

    async def look(self) -> State:
        return await self.look_at(self._globs.files(self._directory, self._without))

    async def look_at(self, names: Iterable[str]) -> State:
        return await trio.to_thread.run_sync(self._read, names, abandon_on_cancel=True)

    def _read(self, names: Iterable[str]) -> State:
        found: dict[str, tuple[object, str]] = {}
        for name in set(names):
            with contextlib.suppress(OSError):
                if stat.S_ISREG((info := (self._directory / name).stat()).st_mode):
                    facts = (info.st_size, info.st_mtime_ns, info.st_ctime_ns, info.st_ino)
                    before, digest = self._known.get(name, (None, ""))
                    if facts != before:
                        digest = str(facts) if info.st_size > _READ_BYTES else self._hash(name)
                    # A second write within one tick of the file system's clock leaves no trace.
                    recent = time.time_ns() - info.st_ctime_ns < _COARSEST_CLOCK_NS
                    found[name] = (None if recent else facts, digest)
        self._known = found
        return {name: digest for name, (_, digest) in found.items()}

    def _hash(self, name: str) -> str:
        with (self._directory / name).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()


class Lookout:
    def __init__(self, look: Look) -> None:
        self._look = look
        self._rest_s = _EVERY_S
        self.looked_at = 0.0
        """When the last look began, in epoch seconds."""

    async def look(self) -> State:
        self.looked_at = time.time()
        return await self._look()

    async def next_state(self, known: State) -> State:
        """The next state, after a short rest. One that differs from `known` has stayed the same for
        a while."""
        await trio.sleep(self._rest_s)
        began = time.monotonic()
        state = await self.look()
        # A large tree is looked at less often, so that it takes a small share of a core.
        share = (time.monotonic() - began) * _REST_FOR_EACH_S
        self._rest_s = min(max(_EVERY_S, share), _LONGEST_REST_S)
        while state != known:
            await trio.sleep(QUIET_S)
            known, state = state, await self.look()
        return state
