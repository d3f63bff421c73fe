"""Tells from the times of files whether an agent changed any, so no snapshot is needed first."""

from __future__ import annotations

import contextlib
import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import trio

from threadle.errors import StepError
from threadle.process.short import capture


async def changed_since(
    directory: str, since: float, *, named: Iterable[Path], ours: Sequence[Path]
) -> bool:
    """Whether files have changed. In a repository a commit counts, and an ignored file only if it
    is `named`.

    Running tests writes caches, and that is no work. Nor is what we write ourselves, in `ours`.
    """
    root = Path(directory)
    if not await trio.Path(root).is_dir():
        # It has gone since a crash. An answer that is paid for is not failed on a guess.
        return True
    listed = await _git(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    reflog = await _git(root, "rev-parse", "--git-path", "logs/HEAD")

    def search() -> bool:
        in_project = _listed(root, listed) if reflog else _below(root)
        files = filter(os.path.isfile, [*named, root / reflog.removesuffix("\n")])
        paths = itertools.chain(files, in_project)
        return any(
            _changed(path, since) for path in paths if not any(map(path.is_relative_to, ours))
        )

    return await trio.to_thread.run_sync(search)


async def _git(root: Path, *args: str) -> str:
    """Nothing if there is no repository, or no git."""
    with contextlib.suppress(StepError, OSError):
        done = await capture(["git", "-c", "core.fsmonitor=false", *args], cwd=str(root))
        return "" if done.exit_code else os.fsdecode(done.stdout)
    return ""


def _listed(root: Path, names: str) -> Iterator[Path]:
    for name in filter(None, names.split("\0")):
        path = root / name
        if os.path.isdir(path) and not path.is_symlink():  # noqa: PTH112
            yield from _below(path)  # A submodule.
        else:
            # The time of a deletion shows on the folder.
            yield next(filter(os.path.lexists, [path, *path.parents]))


def _below(root: Path) -> Iterator[Path]:
    for folder, folders, files in os.walk(root):
        folders[:] = [name for name in folders if name != ".git"]
        yield Path(folder)
        yield from (Path(folder, name) for name in files)


def _changed(path: Path, since: float) -> bool:
    with contextlib.suppress(OSError):
        status = path.lstat()
        # The user may have sent the run's log to a file in the project.
        logs = (os.path.samestat(status, os.fstat(output)) for output in (1, 2))
        return status.st_ctime >= since and not any(logs)
    return False
