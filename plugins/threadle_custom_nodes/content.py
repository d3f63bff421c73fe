"""Hashes of what is in a node's folder."""

from __future__ import annotations

import contextlib
import hashlib
import math
import os
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path

from threadle import Refused
from threadle_custom_nodes.folder import NodeFolder

MAX_FILES = 50_000
MAX_BYTES = 1 << 30
VIRTUAL_ENVIRONMENTS = (".venv", "venv")
_NOT_ITS_OWN = (".git", "node_modules", "__pycache__", *VIRTUAL_ENVIRONMENTS)
_LOOSE_SUFFIXES = ("", ".log", ".out", ".pid", ".tmp", ".txt")
_MAX_READ_BYTES = 1 << 20


def code_and_loose_files(node: NodeFolder) -> tuple[str, dict[str, str]]:
    """A hash that changes with an edit, and one for each file that may be the node's own notes."""
    with _readable(node):
        code, loose = _named_files(node), {}
        for path in paths_in(node.path, _NOT_ITS_OWN, max_bytes=math.inf):
            if path in code or path.suffix not in _LOOSE_SUFFIXES or os.access(path, os.X_OK):
                code.add(path)
            else:
                # Another run of the node may be clearing up.
                with contextlib.suppress(FileNotFoundError):
                    loose[str(path.relative_to(node.path))] = _quick_hash(path)
        return _digest(node, code, _quick_hash), loose


def whole_digest(node: NodeFolder) -> str:
    """A hash of the node's place and every file there, since any of them can decide what it
    does."""
    with _readable(node):
        content = _digest(node, {*_named_files(node), *paths_in(node.path, (".git",))}, _hash)
    return hashlib.sha256(os.fsencode(node.path) + content.encode()).hexdigest()


def paths_in(
    root: Path, skipped: Collection[str], *, follow_links: bool = True, max_bytes: float = MAX_BYTES
) -> Iterator[Path]:
    """The root's regular files, folders and links, however deep, but for the `skipped` names."""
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
            elif entry.is_dir(follow_symlinks=follow_links):
                if path.resolve() not in seen:
                    seen.add(path.resolve())
                    folders.append(path)
            elif follow_links or not entry.is_symlink():
                continue
            if count > MAX_FILES or size > max_bytes:
                limit = f"{MAX_FILES:,} files" if count > MAX_FILES else f"{MAX_BYTES >> 30} GiB"
                raise Refused(
                    f"{root} holds over {limit}, too much for a node. Keep its data elsewhere."
                )
            yield path


def stamp(path: Path) -> str | None:
    """Changes when the file is written."""
    try:
        facts = path.stat()
    except OSError:
        return None
    return f"{facts.st_size} {facts.st_mtime_ns}"


def _named_files(node: NodeFolder) -> set[Path]:
    words = node.manifest.command or [str(node.manifest.entry)]
    named = (node.path / word.replace("\\", "/") for word in words if not word.startswith("/"))
    return set(filter(os.path.isfile, named))


def _digest(node: NodeFolder, paths: Iterable[Path], hash_of: Callable[[Path], str]) -> str:
    digest = hashlib.sha256()
    for path in sorted(paths):
        if path.is_file():
            content = hash_of(path)
        elif path.is_symlink():
            # A folder's files are listed once, whichever links lead there.
            content = str(path.readlink())
        else:
            continue
        digest.update(os.fsencode(f"{path.relative_to(node.path)}\0{content}\0"))
    return digest.hexdigest()


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _quick_hash(path: Path) -> str:
    """Reading a model or a database would slow every run."""
    return str(stamp(path)) if path.stat().st_size > _MAX_READ_BYTES else _hash(path)


@contextlib.contextmanager
def _readable(node: NodeFolder) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Refused(f"{node.id}: cannot read {error.filename}: {error.strerror}") from None
