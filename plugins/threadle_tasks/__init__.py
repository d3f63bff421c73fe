"""Tasks: from a sentence, a list or an issue to a tested branch, and from there into its base.

A task is one job of `do.yaml`. More work on it resumes that job with a further request, so it keeps
its branch, its conversation and its budget.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from threadle import CommandEntry, hookimpl

if TYPE_CHECKING:
    from threadle import Route

_COMMANDS = {
    "do": "Have an agent do a task, or a list of tasks, each on a tested branch.",
    "init": "Find the project's test and set-up commands, for `threadle do`.",
    "review": "Go through finished tasks: see the diff, land it, comment or drop it.",
    "land": "Merge tasks into their base branch, testing each on top of the others.",
}


@hookimpl
def threadle_commands() -> Iterable[CommandEntry]:
    for name, summary in _COMMANDS.items():
        yield CommandEntry(
            name, summary, f"{__name__}.commands.{name}:{name.title()}", group="Everyday"
        )


@hookimpl
def threadle_routes() -> Iterable[Route]:
    from threadle_tasks.routes import ROUTES

    return ROUTES
