"""The state of a project as one hash: its commit, its index, and every file that differs."""

from __future__ import annotations

import hashlib
import os
import stat
from collections.abc import Collection, Iterator
from pathlib import Path

import trio

from threadle import ThreadleError
from threadle_git.git import Git, is_repository, root_of
from threadle_git.repository import Repository

MAX_PLAIN_FILES = 10_000
"""The most files that a folder outside git may hold."""
_READ_FILES = 2_000
_READ_BYTES = 1 << 20

_STATUS = (
    "status",
    "--porcelain=v2",
    "-z",
    "--branch",
    "--no-ahead-behind",
    "--no-renames",
    "--untracked-files=all",
    "--ignore-submodules=none",
)
# How many fields come before the path, by a status line's first character.
_FIELDS = {b"1": 8, b"u": 10, b"?": 1}


class GitStates:
    def __init__(self, roots: dict[Path, Repository]) -> None:
        """`roots` remembers which repository tracks a directory."""
        self._roots = roots

    async def state_of(self, directory: Path, without: Collection[Path], files_only: bool) -> str:
        left_out = tuple(f"{path.resolve()}/" for path in without)
        try:
            return await (self._files if files_only else self._state)(directory, left_out)
        except OSError as error:
            raise ThreadleError(f"cannot read {error.filename}: {error.strerror}") from None

    async def _state(self, directory: Path, left_out: tuple[str, ...]) -> str:
        repository = await self._repository(directory)
        facts: list[bytes] = []
        paths: list[str] | None = None
        if repository:
            root = repository.root
            paths = [f"{root}/{name}" for name in (await repository.hidden_files()).others]
            for line in (await repository.git.raw(*_STATUS)).split(b"\0"):
                if line.startswith(b"# branch.oid"):
                    facts.append(line)
                elif line[:1] in _FIELDS:
                    name = line.split(b" ", _FIELDS[line[:1]])[-1]
                    path = f"{root}/{os.fsdecode(name)}".rstrip("/")
                    if not f"{path}/".startswith(left_out):
                        facts.append(line)
                        paths.append(path)
        contents, nested = await trio.to_thread.run_sync(_contents, directory, paths, left_out)
        facts += [contents, *[(await self._state(repo, left_out)).encode() for repo in nested]]
        return hashlib.sha256(b"\0".join(facts)).hexdigest()[:32]

    async def _files(self, directory: Path, left_out: tuple[str, ...]) -> str:
        paths = None
        if repository := await self._repository(directory):
            names = await repository.git.names("ls-files", "-z", "-c", "-o", "--exclude-standard")
            listed = sorted({f"{repository.root}/{name}".rstrip("/") for name in names})
            kept = (path for path in listed if not f"{path}/".startswith(left_out))
            paths = await trio.to_thread.run_sync(lambda: list(filter(os.path.lexists, kept)))
        # Named from the project, so that its files are the same after a move.
        contents, nested = await trio.to_thread.run_sync(
            _contents, directory, paths, left_out, True
        )
        inner = [(await self._files(repo, left_out)).encode() for repo in nested]
        return hashlib.sha256(b"\0".join([contents, *inner])).hexdigest()[:32]

    async def _repository(self, directory: Path) -> Repository | None:
        """The repository that tracks the directory, if one does."""
        if directory not in self._roots:
            if (root := root_of(directory)) is None:
                return None
            if root != directory and (await Git(directory).ask("check-ignore", "-q", "."))[0]:
                return None
            self._roots[directory] = Repository(root)
        return self._roots[directory]


def _contents(
    directory: Path, paths: list[str] | None, left_out: tuple[str, ...], relative: bool = False
) -> tuple[bytes, list[Path]]:
    """A hash of these files, or of all in the directory, and the repositories among them."""
    if paths is None:
        paths = sorted(_walk(directory, left_out))
    digest, nested = hashlib.sha256(), []
    for name in paths:
        digest.update(os.fsencode(os.path.relpath(name, directory) if relative else name) + b"\0")
        try:
            info = os.lstat(name)
        except (FileNotFoundError, NotADirectoryError):
            continue
        digest.update(b"%o " % info.st_mode)
        path = Path(name)
        if stat.S_ISLNK(info.st_mode):
            digest.update(os.fsencode(path.readlink()))
        elif stat.S_ISDIR(info.st_mode):
            nested += [path] if is_repository(path) else []
        elif (
            stat.S_ISREG(info.st_mode) and info.st_size <= _READ_BYTES and len(paths) <= _READ_FILES
        ):
            digest.update(hashlib.sha256(path.read_bytes()).digest())
        else:
            # Too much to read at every step. At worst, a file that was only touched counts as new.
            digest.update(b"%d %d %d" % (info.st_size, info.st_mtime_ns, info.st_ctime_ns))
    return digest.digest(), nested


def _walk(directory: Path, left_out: tuple[str, ...]) -> Iterator[str]:
    folders, seen = [str(directory)], 0
    while folders:
        with os.scandir(folders.pop()) as entries:
            for entry in entries:
                if (seen := seen + 1) > MAX_PLAIN_FILES:
                    raise ThreadleError(
                        f"{directory} is not in git and has over {MAX_PLAIN_FILES:,} files"
                    )
                if f"{entry.path}/".startswith(left_out):
                    continue
                if entry.is_dir(follow_symlinks=False) and not is_repository(Path(entry)):
                    folders.append(entry.path)
                else:
                    yield entry.path
