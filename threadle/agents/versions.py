"""Compares a CLI's version with its provider's minimum, asking the CLI at most once a day."""

from __future__ import annotations

import contextlib
import re
import time
from pathlib import Path
from typing import ClassVar, Protocol

import trio

from threadle.errors import StepError
from threadle.store.files import private_folder

_ANSWER_S = 10


class VersionedCli(Protocol):
    id: ClassVar[str]
    minimum_version: ClassVar[str | None]
    update_hint: ClassVar[str]

    def program(self) -> str | None: ...

    async def version(self) -> str | None: ...


def why_too_old(provider: VersionedCli, version: str | None) -> str | None:
    """None also if the version is unknown, as that of a build from source, 0.0.0, is."""
    found = _numbers(version)
    if not any(found) or found >= _numbers(provider.minimum_version):
        return None
    return (
        f"{provider.id} {version} is too old: threadle needs {provider.minimum_version} or later. "
        f"{provider.update_hint}"
    )


async def why_outdated(provider: VersionedCli, home: Path) -> str | None:
    """Why the CLI is too old, if it is. Only a pass is remembered: a version manager's shim stays
    the same through an update."""
    if not (provider.minimum_version and (program := provider.program())):
        return None
    passed, file = home / "cache" / f"version-{provider.id}", Path(program).stat()
    facts = ascii((program, file.st_ino, file.st_ctime_ns, provider.minimum_version))
    key = f"{time.strftime('%F')} {facts}".encode()
    with contextlib.suppress(OSError):
        if passed.read_bytes() == key:
            return None
    # A CLI that cannot answer fails its call too, with a better message.
    with trio.move_on_after(_ANSWER_S), contextlib.suppress(StepError, OSError):
        if why := why_too_old(provider, await provider.version()):
            return why
        private_folder(passed.parent)
        passed.write_bytes(key)
    return None


def _numbers(version: str | None) -> tuple[int, ...]:
    found = re.match(r"(\d+)\.(\d+)\.(\d+)", version or "")
    return tuple(map(int, found.groups())) if found else ()
