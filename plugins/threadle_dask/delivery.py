"""A worker's changes lie in a file until they are in the step's directory, so none is ever lost."""

from __future__ import annotations

import shlex
from pathlib import Path

import trio

from threadle import Step, StepError, ThreadleError, private_folder, write_atomically
from threadle.sdk.repo_sync import Origin

_PREFIX, _SUFFIX = "against-", ".patch"


def leave(folder: Path, files: str, patch: bytes) -> None:
    write_atomically(private_folder(folder) / f"{_PREFIX}{files}{_SUFFIX}", patch)


async def deliver(origin: Origin, step: Step, folder: Path) -> None:
    """A stop does not cut it short: the work has been done."""
    for path in folder.glob(f"{_PREFIX}*{_SUFFIX}"):
        files = path.stem.removeprefix(_PREFIX)
        try:
            with trio.CancelScope(shield=True):
                # If this fails, a call stays done: a resume tries again, and pays nothing.
                await step.run.flush()
                await origin.apply(Path(step.directory), files, path.read_bytes())
        except ThreadleError as error:
            raise StepError(
                f"{error} The worker's changes are kept in {shlex.quote(str(path))}. Mend this, "
                "or apply what you want of that file and delete it; then resume.",
                retry=False,
            ) from None
        path.unlink()
