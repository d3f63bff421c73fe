"""Replies that several routes share."""

from __future__ import annotations

from typing import Any

from threadle import config


@config
class ManifestEntry:
    """Something that a graph would execute."""

    node_id: str
    label: str
    kind: str
    detail: str
    flags: list[str]
    muted: bool


@config
class Failure:
    error: str
    code: str
    problems: list[str] | None = None
    why: str | None = None
    """With 428: why the graph needs confirmation."""
    manifest: list[ManifestEntry] | None = None
    lines: list[str] | None = None
    """With 428: all that the user should be shown, in words."""
    current: dict[str, Any] | None = None
    """With a stale save: the graph as it is now."""
    kept_as: str | None = None
    """With a stale save: the version that holds it."""
