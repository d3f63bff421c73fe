"""Gives a new worktree what git does not hold: ignored files, and what a set-up command makes."""

from __future__ import annotations

import glob
import os
import shlex
import shutil
from pathlib import Path

import trio

from threadle import Step, StepError, run_piped
from threadle_git.git import Git, nul_joined, own_environment

_SETUP_LIMIT_S = 1800
_TAIL_BYTES = 2000


async def copy_files(project: Path, directory: Path, tree: Path, patterns: list[str]) -> list[Path]:
    """Returns the files and folders that were copied. `directory` is the project's in `tree`."""
    copied = []
    names = [
        name.rstrip("/")
        for pattern in patterns
        for name in glob.glob(pattern, root_dir=project, recursive=True, include_hidden=True)  # noqa: PTH207 (Path.glob differs from version to version)
    ]
    if names:
        _, ignored = await Git(project).ask(
            "check-ignore", "-z", "--stdin", stdin=nul_joined(names)
        )
        for name in sorted(filter(None, ignored.split("\0"))):
            # An earlier step may have left a link that leads out of the tree.
            is_inside = Path(os.path.realpath(directory / name)).is_relative_to(tree)
            if is_inside and await trio.to_thread.run_sync(_copy, project / name, directory / name):
                copied.append(Path(os.path.normpath(directory / name)))
    return copied


def _copy(source: Path, target: Path) -> bool:
    """What a link leads to is copied, so that no step writes through it."""
    if target.exists() or not source.exists():
        return False
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, target, symlinks=True)
    else:
        shutil.copy2(source, target)
    return True


async def set_up(step: Step, directory: Path, argv: list[str]) -> None:
    tail = bytearray()

    def take(chunk: bytes) -> None:
        tail.extend(chunk)
        del tail[:-_TAIL_BYTES]

    step.log(f"⎇ {step.title}: setting up its worktree: {shlex.join(argv)}")
    env = {**own_environment(), "THREADLE_SOURCE_DIR": step.options.directory}
    what = f"did not end within {_SETUP_LIMIT_S} s"
    with trio.move_on_after(_SETUP_LIMIT_S):
        code = await run_piped(
            argv,
            cwd=str(directory),
            env=env,
            stdin=b"",
            owner=step.job_id,
            stdout=take,
            stderr=take,
        )
        if code == 0:
            return
        what = f"failed with exit code {code}"
    said = tail.decode(errors="replace").strip()
    raise StepError(f"the setting worktreeSetup, `{shlex.join(argv)}`, {what}\n{said}".strip())
