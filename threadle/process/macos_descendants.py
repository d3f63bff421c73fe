"""Keeps track of a supervisor's descendants on macOS, which has no subreaper.

The kernel gives each process an id that is never used again, and notes its parent's at the fork.
That stays when the parent exits. So a process is ours if that id is of one that we have seen, and
kqueue's NOTE_FORK wakes us to look whenever one of ours forks. See kevent(2), <libproc.h>, and
`proc_uniqidentifierinfo` in XNU's bsd/sys/proc_info.h.
"""

import ctypes
import os
import select
import sys
from collections.abc import Container

_PROC_PIDUNIQIDENTIFIERINFO = 17
_MOST_PIDS = 100_000


class Lineage:
    """Works out who descends from one process, given tables of the living. It does no I/O."""

    def __init__(self, root: int) -> None:
        self._root = root
        self._seen = {root}

    def living(self, table: dict[int, tuple[int, int]], but: Container[int] = ()) -> list[int]:
        """`table` has each pid's unique id and its parent's. Parents come first in the result.

        `but` has the pids of branches to leave out.
        """
        found, left_out = [], set()
        # Ids only grow, so a parent's is lower than its child's.
        for pid, (own, parent) in sorted(table.items(), key=lambda row: row[1]):
            if own != self._root and (own in self._seen or parent in self._seen):
                self._seen.add(own)
                if pid in but or parent in left_out:
                    left_out.add(own)
                else:
                    found.append(pid)
        return found


if sys.platform == "darwin":

    class Descendants:
        def __init__(self) -> None:
            self._libc = ctypes.CDLL(None)
            self._queue = select.kqueue()
            self._lineage = Lineage(self._ids(os.getpid())[0])
            self._pids: list[int] | None = None

        @property
        def watched(self) -> tuple[int, ...]:
            """Descriptors that become readable when `update` has work."""
            return (self._queue.fileno(),)

        def update(self) -> None:
            if self._queue.control(None, 1024, 0) or self._pids is None:
                self.pids()

        def any_alive(self) -> bool:
            return bool(self.pids())

        def pids(self, but: Container[int] = ()) -> list[int]:
            while True:
                watched, table = set(self._pids or ()), self._table()
                self._pids = self._lineage.living(table)
                if watched.issuperset(self._pids):
                    return self._lineage.living(table, but)
                # Then look again, since a new one may have forked before it was watched.
                for pid in set(self._pids) - watched:
                    flags = select.KQ_EV_ADD | select.KQ_EV_CLEAR
                    notes = select.KQ_NOTE_FORK | select.KQ_NOTE_EXIT
                    try:
                        self._queue.control(
                            [select.kevent(pid, select.KQ_FILTER_PROC, flags, notes)], 0
                        )
                    except OSError:
                        continue

        def _table(self) -> dict[int, tuple[int, int]]:
            pids = (ctypes.c_int * _MOST_PIDS)()
            count = self._libc.proc_listallpids(pids, ctypes.sizeof(pids))
            return {pid: ids for pid in pids[: max(count, 0)] if any(ids := self._ids(pid))}

        def _ids(self, pid: int) -> tuple[int, int]:
            """The process's ids. They follow the 16 bytes of its program's UUID, and are 0 once it
            has ended."""
            info = (ctypes.c_uint64 * 7)()
            self._libc.proc_pidinfo(
                pid, _PROC_PIDUNIQIDENTIFIERINFO, ctypes.c_uint64(0), info, ctypes.sizeof(info)
            )
            return info[2], info[3]
