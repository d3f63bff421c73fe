"""What is asked of a program, and what comes of it, wherever it runs."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

Sink = Callable[[bytes], None]
Cause = Literal["exited", "timeout", "stopped", "pause-expired", "error"]


class SandboxNeeds(NamedTuple):
    """What a program must have in a sandbox, beyond its worktree and the toolchains."""

    readable: Sequence[Path] = ()
    """The paths to read. Those that do not exist are passed over."""
    private: Sequence[Path] = ()
    """Folders that begin empty, and are gone when it ends."""
    files: Mapping[Path, bytes] = {}
    """Small files that are made for it, each right in one of the `private` folders."""
    writable: Mapping[Path, Path] = {}
    """By its path inside, a folder for plain files that last, such as transcripts."""
    variables: Sequence[str] = ()
    """The names of the user's variables that it keeps. One may end in `*`."""
    env: Mapping[str, str] = {}
    """Variables that it gets only there."""
    urls: Sequence[str] = ()
    """Where it connects to."""


class Program(NamedTuple):
    argv: Sequence[str]
    cwd: str = ""
    """A workplace fills in its own directory."""
    env: Mapping[str, str] = {}
    stdin: bytes = b""
    timeout_s: float | None = None
    inherits_env: bool = True
    """Whether `env` is added to the environment of the machine that runs it, or is all there is."""
    needs: SandboxNeeds = SandboxNeeds()

    @property
    def whole_env(self) -> dict[str, str]:
        return {**(os.environ if self.inherits_env else {}), **self.env}


class Sinks(NamedTuple):
    """Each gets one of a program's outputs as it comes."""

    stdout: Sink
    stderr: Sink
    result: Sink | None = None
    """Gives the program a third pipe, whose descriptor is in `$THREADLE_RESULT_FD`."""


class Outcome(NamedTuple):
    """How a program ended, as its supervisor saw it."""

    code: int
    """Negative for a signal."""
    seconds: float
    """How long it ran. Pauses do not count."""
    cause: Cause
    message: str
    """For an `error`: why it could not be started, or its output not be stored."""
