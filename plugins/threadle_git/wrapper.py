"""The step wrappers. Every costly step passes them, so the rest loads only when it is needed."""

from __future__ import annotations

import time
from pathlib import Path
from typing import TYPE_CHECKING

import trio

from threadle import RunOption
from threadle.sdk.patches import is_isolated
from threadle_git.changes import in_value
from threadle_git.places import ledger_folder

if TYPE_CHECKING:
    from threadle import App, RunOptions, Step, Value
    from threadle_git.worktree_manager import Proceed


async def in_worktree(step: Step, proceed: Proceed) -> Value | None:
    if not is_isolated(step) or _needs_no_files(step):
        return await proceed(step)
    from threadle_git.handed import the_one_handed
    from threadle_git.worktree_manager import WorktreeManager

    return await WorktreeManager.of(step).run(step, proceed, the_one_handed(step), _edits(step))


async def noting_products(step: Step, proceed: Proceed) -> Value | None:
    if step.node.type != "command" or not step.is_real:
        return await proceed(step)
    from threadle_git.products import built_since

    began = time.time()
    value = await proceed(step)
    with trio.CancelScope(shield=True):
        built = await built_since(Path(step.directory), began, step.app.home)
    return value and value._replace(origin=value.origin._replace(products=tuple(built)))


async def naming_branches(step: Step, proceed: Proceed) -> Value | None:
    """Another job's `git push` pushed another commit, so its result cannot stand for this one's."""
    if (
        step.node.type == "command"
        and step.node.flow
        and ledger_folder(step.app, step.job_id).exists()
    ):
        from threadle_git.to_branch import commits_named

        step.basis += commits_named(step)
    return await proceed(step)


async def keeping_reused(step: Step, proceed: Proceed) -> Value | None:
    value = await proceed(step)
    if value and value.origin.reused and step.is_real:
        for state in in_value(value):
            if state.by == step.key.identity:
                from threadle_git.worktree_manager import WorktreeManager

                await WorktreeManager.of(step).adopt(step, state)
    return value


def is_dry_run(app: App, options: RunOptions) -> bool:
    known = app.registry.all(RunOption)
    return any(known[name].inert for name, chosen in options.extra.items() if chosen)


def _needs_no_files(step: Step) -> bool:
    is_dry = is_dry_run(step.app, step.options)
    is_forecast = not (step.is_real or step.is_rehearsal)
    sees_nothing = bool(step.agent and step.agent.empty_workspace)
    return is_dry or is_forecast or sees_nothing or not step.planned.type.uses_folder


def _edits(step: Step) -> bool:
    if (said := step.node.data.get("edits")) is not None:
        return bool(said)
    return step.agent.effective_access != "read" if step.agent else step.node.type != "command"
