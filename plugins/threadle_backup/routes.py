"""The routes that download and restore a backup."""

from __future__ import annotations

from typing import Any

import attrs

from threadle import App, Route, config
from threadle.sdk.routes import Ok
from threadle_backup import restore
from threadle_backup.format import MAX_BACKUP_BYTES, BackupFile
from threadle_backup.saving import make_backup

Row = dict[str, Any]


@config
class Skipped:
    path: str
    why: str


@config
class Backup:
    exported_at: int
    files: list[BackupFile]
    skipped: list[Skipped]


@config
class RestoreRequest:
    bundle: dict[str, Any]
    categories: list[str] | None = None
    """By default, all that hold no code and steer no run."""
    also: list[str] = attrs.field(factory=list)
    """More categories, such as nodes or settings, or all."""


@config
class Restored(Ok):
    not_asked_for: list[str]
    written: list[str]
    skipped: list[Skipped]


def download_backup(app: App) -> Row:
    """All that the user has made, as one document, without notifiers and MCP servers' keys."""
    return make_backup(app)


def restore_backup(app: App, body: RestoreRequest) -> Row:
    """Merge a backup in. Nothing here is replaced, and restored graphs need confirmation."""
    return restore.restore_backup(app, body.bundle, body.categories, also=body.also)


ROUTES = [
    Route("GET /api/backup/download", download_backup, Backup),
    Route("POST /api/backup/restore", restore_backup, Restored, most_bytes=MAX_BACKUP_BYTES),
]
