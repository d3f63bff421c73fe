"""Has a step's work done in a sandbox round its worktree."""

from __future__ import annotations

import sys
from collections.abc import Awaitable, Callable
from pathlib import Path

from threadle import App, Refused, RunOptions, Setup, Step, Value
from threadle.errors import Missing
from threadle.process.launcher import Launcher
from threadle.sdk.sandboxes import OPTION, Area, Sandboxes
from threadle_git.changes import in_value
from threadle_git.installed import Installed
from threadle_git.repository import Repository
from threadle_git.submodules import checked_out_submodules
from threadle_git.worktree import Worktree


def wants_sandbox(step: Step) -> bool:
    """Once work was done in one, its files are never run outside one."""
    values = [*(each.value for each in step.inputs), step.previous]
    is_handed = any(state.sandboxed for value in values for state in in_value(value))
    return is_handed or _is_asked_for(step.node.data.get("isolation"), step.options)


def check_sandbox(isolation: str, setup: Setup) -> None:
    setup.option(OPTION)
    if _is_asked_for(isolation, setup.options):
        sandboxes = _sandboxes(setup.app, setup.launcher)
        setup.shared(Sandboxes, lambda: sandboxes.probe(setup.app))
        setup.is_sandboxed()


async def in_sandbox(
    step: Step,
    repository: Repository,
    worktree: Worktree,
    installed: Installed,
    work: Callable[[], Awaitable[Value | None]],
) -> Value | None:
    sandboxes = _sandboxes(step.app, step.run.plan.launcher)
    area = Area(
        writable=worktree.writable_in_sandbox(),
        readable=[
            *await _object_folders(repository),
            *(installed.checkout / name for name in installed.virtualenvs),
        ],
        hidden=[repository.root, repository.common_dir],
        cache=worktree.sandbox / "cache",
    )
    try:
        if sys.platform == "darwin":
            # Nothing can be mounted over the worktree's own git directory there.
            worktree.link_to(worktree.sandbox / "git")
        return await sandboxes.run(step, area, work)
    finally:
        worktree.repair()


def _is_asked_for(isolation: object, options: RunOptions) -> bool:
    return isolation == "sandbox" or bool(options.extra.get(OPTION))


def _sandboxes(app: App, launcher: Launcher) -> Sandboxes:
    if not launcher.is_local:
        raise Refused("a sandbox works only on this machine. Run it without the cluster.")
    if sandboxes := app.registry.service(Sandboxes):
        return sandboxes
    raise Refused(Missing(f"no plugin offers a sandbox.{app.registry.disabled_hint}"))


async def _object_folders(repository: Repository) -> list[Path]:
    """With those that it borrows from, and its submodules'."""
    found = [objects := repository.common_dir / "objects"]
    if (alternates := objects / "info/alternates").is_file():
        found += [objects / line for line in alternates.read_text().splitlines() if line]
    for name in await checked_out_submodules(repository):
        found += await _object_folders(Repository(repository.root / name))
    return found
