"""Replaces files in the user's checkout. At every moment each is whole, and either old or new."""

from __future__ import annotations

import contextlib
import filecmp
import os
import shutil
import stat
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from threadle import StepError
from threadle_git.git import listed
from threadle_git.merging import conflict
from threadle_git.repository import ChangedFile

_DRAFT = ".threadle-draft"
_EXECUTABLE = 0o111


class FileWriter(NamedTuple):
    """The writer of a patch's files. Its methods block."""

    root: Path
    changed: list[ChangedFile]
    old: Path
    new: Path
    """These two folders hold the changed files as they are, and as they shall be."""
    absent: Collection[str]
    """Files that the checkout leaves out on purpose."""
    renamed: dict[str, str]
    """The old name of each file that has a new one."""
    private: Collection[str]

    def refuse_obstacles(self) -> None:
        deleted = {self.root / file.path for file in self.changed if file.is_deleted}
        in_the_way, closed = [], []
        for file in self.changed:
            path = self.root / file.path
            # From the top, so that nothing is looked for through a link.
            parents = [self.root / each for each in reversed(Path(file.path).parents[:-1])]
            blocker = next((p for p in parents if p.is_symlink() or _is_file(p)), None)
            if blocker:
                in_the_way += [] if blocker in deleted else [str(blocker.relative_to(self.root))]
            elif not os.access(next(filter(Path.exists, path.parents)), os.W_OK):
                closed.append(file.path)
            elif file.is_added and not all(_among(each, deleted) for each in _files_at(path)):
                in_the_way.append(file.path)
        if in_the_way:
            raise conflict("the changes would overwrite what git ignores", in_the_way)
        if closed:
            raise conflict("these files are in a folder that you may not write to", closed)

    def write(self) -> None:
        """All or nothing. Deletions come first: they may make room for a folder or a new case."""
        modes = {file.path: _mode_of(self.root / file.path) for file in self.changed}
        done: list[ChangedFile] = []
        try:
            for file in sorted(self.changed, key=lambda file: not file.is_deleted):
                path = self.root / file.path
                is_left_out = file.path in self.absent and not os.path.lexists(path)
                is_as_seen = (
                    not _is_file(path) if file.is_added else _same(path, self.old / file.path)
                )
                if not (is_left_out or is_as_seen):
                    raise conflict("these files were edited just now", [file.path])
                self._put(file.path, self.new, self._new_mode(file, modes))
                done.append(file)
            self._flush_folders()
        except (OSError, StepError) as error:
            for undone in reversed(done):
                was_absent = undone.path in self.absent
                self._put(undone.path, None if was_absent else self.old, modes[undone.path])
            if isinstance(error, StepError):
                raise
            raise conflict(f"writing failed ({error.strerror})", [file.path]) from None

    def verify(self) -> None:
        kept = [file.path for file in self.changed if not file.is_deleted]
        wrong = [name for name in kept if not _same(self.root / name, self.new / name)]
        respelled = {name.casefold() for name in kept}
        for name in (file.path for file in self.changed if file.is_deleted):
            if name.casefold() not in respelled and _is_file_below(self.root, name):
                wrong.append(name)
        if wrong:
            raise StepError(
                f"these files do not hold what was just written: {listed(wrong)}. Another program "
                "may have changed them.",
                retry=False,
            )

    def _new_mode(self, file: ChangedFile, modes: dict[str, int | None]) -> int | None:
        """Git knows only whether a file is executable; a private one must stay private."""
        mode = modes[self.renamed.get(file.path, file.path)]
        if file.path in self.private:
            return 0o700 if file.new.mode == "100755" else 0o600
        if mode is None or file.old.mode == file.new.mode:
            return mode
        if file.new.mode == "100755":
            return mode | (mode >> 2 & _EXECUTABLE)
        return mode & ~_EXECUTABLE

    def _put(self, name: str, folder: Path | None, mode: int | None) -> None:
        path = self.root / name
        if folder is None or not _is_file_below(folder, name):
            path.unlink(missing_ok=True)
            with contextlib.suppress(OSError):
                for parent in path.parents[: name.count("/")]:
                    if parent != Path.cwd():
                        parent.rmdir()
            return
        source, draft = folder / name, path.with_name(_DRAFT)
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.unlink(missing_ok=True)
            if source.is_symlink():
                draft.symlink_to(source.readlink())
            else:
                _copy_to_disk(source, draft, mode)
            if path.is_dir() and not path.is_symlink():
                for empty, _, _ in os.walk(path, topdown=False):
                    Path(empty).rmdir()
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)

    def _flush_folders(self) -> None:
        parents = {parent for file in self.changed for parent in Path(file.path).parents}
        for folder in filter(Path.is_dir, (self.root / parent for parent in parents)):
            descriptor = os.open(folder, os.O_RDONLY)
            with contextlib.suppress(OSError):  # Some file systems cannot.
                os.fsync(descriptor)
            os.close(descriptor)


def remove_drafts(root: Path, paths: Iterable[str]) -> None:
    """A crash may have left one beside these files."""
    for draft in {(root / path).with_name(_DRAFT) for path in paths}:
        if os.path.lexists(draft):
            draft.unlink()


def _copy_to_disk(source: Path, draft: Path, mode: int | None) -> None:
    initial = source.stat().st_mode & 0o777 if mode is None else 0o600
    descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, initial)
    with source.open("rb") as reader, os.fdopen(descriptor, "wb") as writer:
        shutil.copyfileobj(reader, writer)
        writer.flush()
        if mode is not None:
            with contextlib.suppress(PermissionError):  # The file system has no modes.
                os.fchmod(descriptor, mode)
        os.fsync(descriptor)


def _same(path: Path, wanted: Path) -> bool:
    if path.is_symlink() or wanted.is_symlink():
        return path.is_symlink() and wanted.is_symlink() and path.readlink() == wanted.readlink()
    filecmp.clear_cache()
    return path.is_file() and filecmp.cmp(path, wanted, shallow=False)


def _mode_of(path: Path) -> int | None:
    return stat.S_IMODE(path.stat().st_mode) if path.is_file() and not path.is_symlink() else None


def _is_file(path: Path) -> bool:
    return path.is_symlink() or (path.exists() and not path.is_dir())


def _is_file_below(folder: Path, name: str) -> bool:
    """Whether the file is in the folder, and not by way of a link that has taken a folder's
    place."""
    parents = Path(name).parents[:-1]
    return _is_file(folder / name) and not any((folder / p).is_symlink() for p in parents)


def _files_at(path: Path) -> list[Path]:
    if path.is_dir() and not path.is_symlink():
        return [file for child in path.iterdir() for file in _files_at(child)]
    return [path] if os.path.lexists(path) else []


def _among(path: Path, others: set[Path]) -> bool:
    """Whether the path is among the others, also under another spelling, where the file system
    ignores case."""
    spellings = (other for other in others if str(other).casefold() == str(path).casefold())
    return path in others or any(
        os.path.lexists(other) and os.path.samestat(other.lstat(), path.lstat())
        for other in spellings
    )
