"""Hashes of what is in a node's folder."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from threadle import Refused
from threadle_custom_nodes.folder import NodeFolder

MAX_FILES = 50_000
MAX_BYTES = 1 << 30
_NOT_ITS_CODE = (".git", ".venv", "node_modules", "__pycache__")
_SCRATCH_SUFFIXES = ("", ".log", ".out", ".pid", ".tmp", ".txt")


def code_digest(node: NodeFolder) -> str:
    """Changes with an edit, but not with the notes that a node keeps in its working directory."""
    files = files_in(node.path, _NOT_ITS_CODE)
    code = (f for f in files if f.suffix not in _SCRATCH_SUFFIXES or os.access(f, os.X_OK))
    return _digest(node, code)


def whole_digest(node: NodeFolder) -> str:
    """Of its place and every file there, since any of them can decide what it does."""
    content = _digest(node, files_in(node.path, (".git",)))
    return hashlib.sha256(os.fsencode(node.path) + content.encode()).hexdigest()


def files_in(root: Path, skipped: Collection[str], *, follow_links: bool = True) -> Iterator[Path]:
    """Its regular files, however deep, but for the `skipped` names."""
    folders, seen = [root], {root.resolve()}
    count = size = 0
    for folder in folders:
        with os.scandir(folder) as scan:
            entries = sorted(scan, key=lambda entry: entry.name)
        for entry in entries:
            if entry.name in skipped:
                continue
            path = folder / entry.name
            count += 1
            if entry.is_file(follow_symlinks=follow_links):
                size += entry.stat().st_size
                if size <= MAX_BYTES:
                    yield path
            elif entry.is_dir(follow_symlinks=follow_links) and path.resolve() not in seen:
                seen.add(path.resolve())
                folders.append(path)
            if count > MAX_FILES or size > MAX_BYTES:
                raise Refused(
                    f"{root} holds over {MAX_FILES:,} files or {MAX_BYTES >> 30} GiB, too much for "
                    "a node. Keep its data elsewhere."
                )


def _digest(node: NodeFolder, files: Iterable[Path]) -> str:
    words = node.manifest.command or [str(node.manifest.entry)]
    named = (node.path / word.replace("\\", "/") for word in words if not word.startswith("/"))
    digest = hashlib.sha256()
    try:
        for path in sorted({*files, *filter(os.path.isfile, named)}):
            with path.open("rb") as file:
                digest.update(os.fsencode(path.relative_to(node.path)) + b"\0")
                digest.update(hashlib.file_digest(file, "sha256").digest())
    except OSError as error:
        raise Refused(f"{node.id}: cannot read {error.filename}: {error.strerror}") from None
    return digest.hexdigest()
