"""Finds a job's project, and the graph file in it, after the folder has been moved or renamed."""

from __future__ import annotations

import contextlib
from pathlib import Path

from threadle.errors import Refused, UsageError
from threadle.store.journal.jobs import Job


def folder_id(directory: str | Path) -> list[int] | None:
    """The same after a move within one file system. None if there is no such folder."""
    with contextlib.suppress(OSError):
        found = Path(directory).stat()
        return [found.st_dev, found.st_ino]
    return None


def project_now(job: Job, given: str | None) -> str:
    """Where the job goes on. `given` is the folder that the user has named, if any."""
    old, known = job.data["directory"], job.data.get("folderId")
    is_gone = not Path(old).is_dir()
    if given is not None:
        new = str(Path(given).expanduser().resolve())
        # After one move the user may name another folder, in case the first was a mistake.
        if new == old or is_gone or "movedFrom" in job.data or (known and folder_id(new) == known):
            return new
        raise UsageError(f"{job.id} did its work in {old}, and goes on there: drop --dir")
    if known and folder_id(old) != known:
        with contextlib.suppress(OSError):
            for folder in (Path.cwd(), *Path.cwd().parents):
                if folder_id(folder) == known:
                    return str(folder)
    if is_gone:
        raise Refused(
            f"{job.id} did its work in {old}, which is gone. If the project has moved, name its "
            f"new place: `threadle resume {job.id} --dir FOLDER`."
        )
    return str(old)


def moved_with(file: Path, old: str, new: str) -> Path:
    """The file's new place, if it was in the project or in a folder that moved along with it."""
    if file.is_file() and not file.is_relative_to(old):
        return file
    for before, now in zip(_and_parents(old), _and_parents(new), strict=False):
        if file.is_relative_to(before) and (found := now / file.relative_to(before)).is_file():
            return found
    return file


def _and_parents(directory: str) -> tuple[Path, ...]:
    return (Path(directory), *Path(directory).parents)
