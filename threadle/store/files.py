"""Private folders, whole-or-nothing writes and locks between processes."""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
from collections.abc import Iterator
from pathlib import Path

from threadle.errors import Refused


def private_folder(folder: Path) -> Path:
    """Make it and its missing parents, readable by the user alone: they hold prompts and code."""
    if not folder.is_dir():
        private_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def json_bytes(document: object) -> bytes:
    # A lone surrogate has no UTF-8 form; its backslash escape is the JSON one.
    text = json.dumps(document, indent=2, ensure_ascii=False) + "\n"
    return text.encode(errors="backslashreplace")


def write_atomically(path: Path, content: bytes, mode: int = 0o600) -> None:
    path = path.resolve()  # A link, as from a dotfiles folder, stays a link.
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        with os.fdopen(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def create_file(path: Path, content: bytes) -> None:
    """Never in place of another."""
    try:
        with path.open("xb") as file:
            file.write(content)
    except FileExistsError:
        raise Refused(f"{path} exists already. Pick another name, or move that file.") from None


@contextlib.contextmanager
def locked(folder: Path, *, wait: bool = True, shared: bool = False) -> Iterator[bool]:
    """Hold a folder's lock, which ends with the process. Yields False if another has it."""
    descriptor = os.open(private_folder(folder), os.O_RDONLY)
    try:
        try:
            kind = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
            fcntl.flock(descriptor, kind if wait else kind | fcntl.LOCK_NB)
            held = True
        except BlockingIOError:
            held = False
        yield held
    finally:
        os.close(descriptor)
