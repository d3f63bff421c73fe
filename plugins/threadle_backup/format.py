"""What a backup is made of, for whoever writes or restores one."""

from __future__ import annotations

import base64
import zlib
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from threadle import BackupSection
from threadle.app import App
from threadle.errors import Refused
from threadle.sdk import folders
from threadle.shortening import first_few
from threadle.store.graphs import MAX_FILE_BYTES
from threadle.structuring import config

BACKUP_SCHEMA = "threadle/backup@1"
MAX_BACKUP_BYTES = MAX_FILE_BYTES
"""`import` reads a file before it knows whether that is a graph or a backup."""
MAX_PART_BYTES = 256 << 20
"""Of a job or a plugin's part, before it is compressed."""
TOO_LARGE = f"it is over {MAX_PART_BYTES >> 20} MiB"
HERE_ALREADY = "it is here already"

TREES = ("graphs", "payloads", "nodes", "skills")
PLACES = {name: name for name in TREES} | {
    "folders": folders.FILE,
    **{name: f"{name}.json" for name in ("favorites", "settings")},
}
"""Where the categories that are plain files lie in the config dir."""
JOBS = "jobs"
_ON_REQUEST = ("nodes", "skills", "settings")
_MOST_NAMED = 5


@config
class BackupFile:
    path: str
    content: str
    encoding: Literal["utf8", "base64", "zlib"] = "utf8"
    """zlib is compressed, then base64."""
    executable: bool = False


def backup_categories(app: App) -> dict[str, bool]:
    """Each with whether it is restored only on request, as it holds code or steers what runs."""
    sections = {name: each.on_request for name, each in app.registry.all(BackupSection).items()}
    return {name: name in _ON_REQUEST for name in (*PLACES, JOBS)} | sections


def by_reason(skipped: Iterable[Mapping[str, str]]) -> list[str]:
    """A line for each reason, since thousands of jobs may share one."""
    paths: dict[str, list[str]] = {}
    for each in skipped:
        paths.setdefault(each["why"], []).append(each["path"])
    lines = []
    for why, some in paths.items():
        count = f" ({len(some)} in all)" if len(some) > _MOST_NAMED else ""
        lines.append(f"{first_few(some, _MOST_NAMED)}{count}: {why}")
    return lines


def encoded(content: bytes, *, compress: bool) -> dict[str, Any]:
    if compress:
        return {"encoding": "zlib", "content": base64.b64encode(zlib.compress(content)).decode()}
    try:
        return {"encoding": "utf8", "content": content.decode()}
    except UnicodeDecodeError:
        return {"encoding": "base64", "content": base64.b64encode(content).decode()}


def decoded(file: BackupFile) -> bytes:
    """Raises `Refused` or ValueError."""
    if file.encoding == "utf8":
        return file.content.encode()
    content = base64.b64decode(file.content, validate=True)
    if file.encoding == "base64":
        return content
    try:
        content = (stream := zlib.decompressobj()).decompress(content, MAX_PART_BYTES + 1)
    except zlib.error as error:
        raise Refused(f"it is damaged: {error}") from None
    if len(content) > MAX_PART_BYTES or not stream.eof:
        raise Refused(TOO_LARGE if len(content) > MAX_PART_BYTES else "it is cut off")
    return content
