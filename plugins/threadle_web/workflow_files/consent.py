"""Carries the user's word for a workflow over to their own edit of it."""

from __future__ import annotations

import contextlib
from pathlib import Path

from threadle import App, Refused, RunOptions
from threadle.actions import trust
from threadle.actions.running import plan_for
from threadle.actions.target import Target
from threadle.actions.targets import linked


def keep_consent(app: App, before: Target, after: Target, directory: str) -> None:
    with contextlib.suppress(Refused):
        before, after = linked(app, before, directory), linked(app, after, directory)
        # To name another file is not to have read it.
        if _taken_in(after) <= _taken_in(before) and (
            trust.is_confirmed(app, before.graph) or _runs_nothing(app, before, directory)
        ):
            trust.confirm(app, after.graph)


def _taken_in(target: Target) -> set[Path | str]:
    return {pull.file or pull.line for pull in target.pulls}


def _runs_nothing(app: App, target: Target, directory: str) -> bool:
    """A node that has a problem may hide what it would run."""
    plan = plan_for(app, target, RunOptions(directory=directory), lambda node: True)
    return not (plan.actions or plan.problems)
