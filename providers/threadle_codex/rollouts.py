"""Follows the files in which Codex records a thread and its subagents."""

from __future__ import annotations

import contextlib
import json
import os
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from threadle import AgentRequest


def sessions_dir() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex", "sessions")


def sessions_of(request: AgentRequest) -> Path:
    """A job's sandboxes see only a folder of their own."""
    return sessions_dir() / f"threadle-{request.job_id}" if request.sandboxed else sessions_dir()


def _thread_of(rollout: Path) -> str:
    return rollout.stem.partition("_")[0][-36:]


class Rollouts:
    """Yields each record once, with the id of the thread whose file holds it."""

    def __init__(self, folder: Path, since: float) -> None:
        self._folder = folder
        self._since = since
        self._own: Path | None = None
        self._offsets: dict[Path, int] = {}
        self._strangers: set[Path] = set()

    def read(self, thread: str, until: float) -> Iterator[tuple[str, dict[str, Any]]]:
        # A file that goes away, as on archiving, has nothing more to tell.
        with contextlib.suppress(OSError):
            self._find(thread)
        for path in self._offsets:
            for line in self._new_lines(path):
                try:
                    record = json.loads(line)
                    at = datetime.fromisoformat(record["timestamp"]).timestamp()
                except (ValueError, LookupError, TypeError):
                    continue
                # A resumed thread keeps its settings, and does not record them again.
                lasts = b'"thread_settings_applied"' in line
                if (lasts or self._since <= at) and at <= until:
                    yield _thread_of(path), record

    def _find(self, thread: str) -> None:
        days = sorted(self._folder.glob("*/*/*"), reverse=True)
        if self._own is None:
            # After a turn is taken back, the thread goes on in a new file.
            files = (path for day in days for path in sorted(day.glob("*.jsonl"), reverse=True))
            self._own = next((path for path in files if _thread_of(path) == thread), None)
            if self._own is None:
                return
            self._offsets[self._own] = 0
        for day in days[: days.index(self._own.parent) + 1]:
            for path in day.glob("*.jsonl"):
                is_new = path not in self._offsets and path not in self._strangers
                if is_new and path.stat().st_mtime >= self._since:
                    self._sort(path, thread)

    def _sort(self, path: Path, thread: str) -> None:
        with path.open("rb") as file, contextlib.suppress(ValueError):
            match json.loads(file.readline()):
                # At any depth, a subagent's session is the first thread.
                case {"payload": {"session_id": session}} if session == thread:
                    self._offsets[path] = 0
                case _:
                    self._strangers.add(path)

    def _new_lines(self, path: Path) -> Iterator[bytes]:
        with contextlib.suppress(OSError), path.open("rb") as file:
            file.seek(self._offsets[path])
            for line in file:
                if not line.endswith(b"\n"):
                    return
                self._offsets[path] += len(line)
                yield line
