"""What the routes of any plugin have in common."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, cast

from threadle.app import App
from threadle.errors import ThreadleError, UsageError
from threadle.structuring import config

if TYPE_CHECKING:
    from threadle.sdk.detached import DetachedJobs


@config
class Ok:
    ok: bool


@config
class InProject:
    project_dir: str | None = None
    """The server's own by default."""


class RawRequest(NamedTuple):
    headers: Mapping[str, str]
    """The headers, by their names in lower case."""
    content: bytes


def detached_jobs(app: App) -> DetachedJobs:
    if app.detached is None:
        raise ThreadleError("this works only inside the server")
    return cast("DetachedJobs", app.detached)


def project_directory(app: App, given: str | None) -> str:
    """The directory that a request names, from the server's own."""
    path = os.path.join(detached_jobs(app).directory, given or "")  # noqa: PTH118
    if not os.path.isdir(path):  # noqa: PTH112 (takes any name)
        raise UsageError(f"projectDir: there is no directory {path[:500]}")
    return str(Path(path).resolve())
