"""The file in a job's folder through which the job and its nested runs share its budget.

Each of them appends lines of JSON, and reads those that are new. So the limits hold in any process
and under any config dir, and whether or not the job's own runner is alive.
"""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from threadle.engine.budget import Budget, Limits
from threadle.store.events import Spend


class Parent(NamedTuple):
    """A job that a run is nested in, at any level."""

    folder: Path
    node: str
    """The node of that job to which the run's spend is booked."""
    lifted: Sequence[str] = ()
    """The fields of its `Limits` that the user has replaced for this run."""


class BudgetFile:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.path = folder / "budget.jsonl"
        self.limits = Limits()
        self.parents: list[Parent] = []
        """Nearest first."""
        self.nested = Spend()
        """What all of its nested runs have used."""
        self.has_nested = False
        self.unfinished: dict[str, Path] = {}
        """The folders of the nested runs that have not ended, by job id."""
        self.under_way: dict[tuple[str, int], int] = {}
        """By job id and call number: how deeply the job of that running call is nested."""
        self.largest_call = Spend()
        self.stops = 0
        self.is_stopped = False
        self.has_refused = False
        """A nested run was refused a call for these limits, since the job last started."""
        self._size = 0

    @property
    def exists(self) -> bool:
        return os.path.exists(self.path)  # noqa: PTH110 (takes any name)

    def append(self, *lines: dict[str, Any], create: bool = False, known: bool = False) -> None:
        """`known` lines need not be read back. A pruned job has no file, and needs no lines."""
        # The newline in front ends any line that a full disk has cut short.
        content = "".join(f"\n{json.dumps(line)}" for line in lines).encode() + b"\n"
        flags = os.O_WRONLY | os.O_APPEND | (os.O_CREAT if create else 0)
        try:
            descriptor = os.open(self.path, flags, 0o600)
        except FileNotFoundError:
            return
        try:
            rest = content
            while rest:
                rest = rest[os.write(descriptor, rest) :]
            if known and os.lseek(descriptor, 0, os.SEEK_CUR) == self._size + len(content):
                self._size += len(content)
        finally:
            os.close(descriptor)

    def stop_nested(self) -> None:
        """Have the nested runs stop themselves. It never fails: they are also stopped by id."""
        with contextlib.suppress(OSError):
            self.append({"stopped": True})

    def relative(self, folder: Path) -> str:
        """A line names a folder in this way, so that the config dir can be moved."""
        return os.path.relpath(folder, self.folder)

    def read(self, budget: Budget, but: str | None = None) -> set[str]:
        """Charge the new calls, except those of the job `but`. Returns the nodes that changed."""
        changed: set[str] = set()
        for line in self._new_lines():
            # Only a power cut or a full disk leaves a line that cannot be read.
            with contextlib.suppress(ValueError, TypeError):
                match json.loads(line):
                    case {"job": job, "call": number, "node": node, "spend": used, "depth": depth}:
                        self._note_call((job, number), spend := Spend(*used), depth)
                        if job != but and any(rise := budget.charge((job, number), node, spend)):
                            changed.add(node)
                            if job != self.folder.name:
                                self.nested, self.has_nested = self.nested.plus(rise), True
                    case other:
                        self._note(other)
        return changed

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        with contextlib.ExitStack() as held:
            with contextlib.suppress(FileNotFoundError):
                fcntl.flock(held.enter_context(self.path.open("r+b")), fcntl.LOCK_EX)
            yield

    def _new_lines(self) -> list[bytes]:
        try:
            if self.path.stat().st_size == self._size:
                return []
            with self.path.open("rb") as file:
                file.seek(self._size)
                whole, newline, _ = file.read().rpartition(b"\n")
        except (FileNotFoundError, NotADirectoryError):
            return []
        self._size += len(whole + newline)
        return [line for line in whole.split(b"\n") if line]

    def _note_call(self, call: tuple[str, int], spend: Spend, depth: int) -> None:
        """`depth` is 0 for a call that has ended, and for one of a job that is not nested."""
        self.largest_call = Spend._make(map(max, self.largest_call, spend))
        self.under_way.pop(call, None)
        if depth:
            self.under_way[call] = depth

    def _note(self, line: object) -> None:
        match line:
            case {"limits": limits, "parents": parents}:
                self.limits = Limits(*limits)
                self.parents = [Parent(self._absolute(path), *rest) for path, *rest in parents]
                self.is_stopped = self.has_refused = False
            case {"joined": job, "folder": path}:
                self.unfinished[job], self.has_nested = self._absolute(path), True
                self.under_way = {c: depth for c, depth in self.under_way.items() if c[0] != job}
            case {"ended": job}:
                self.unfinished.pop(job, None)
            case {"refused": _}:
                self.has_refused = True
            case {"stopped": _}:
                self.stops += 1
                self.is_stopped = True

    def _absolute(self, relative: str) -> Path:
        return Path(os.path.normpath(self.folder / relative))
