"""What a trigger runs, and where."""

from __future__ import annotations

import os
from pathlib import Path

from threadle import App, CatalogEntry, Refused, RunOptions, suggest
from threadle.actions.target import Target
from threadle.actions.targets import project_target, project_workflows
from threadle.sdk.catalog import bundled_target
from threadle.sdk.editing import saved_target
from threadle_triggers.labels import LABEL
from threadle_triggers.trigger import Trigger


def directory_of(trigger: Trigger, default: str) -> str:
    path = os.path.join(default, os.path.expanduser(trigger.project_dir or ""))  # noqa: PTH111, PTH118
    if not os.path.isdir(path):  # noqa: PTH112 (takes any name)
        raise Refused(f"projectDir: there is no directory {path[:500]}")
    return str(Path(path).resolve())


def target_of(app: App, trigger: Trigger, directory: str) -> Target:
    """Never a file by its path: that would run unconfirmed, whatever a pull had made of it."""
    name = trigger.graph_id
    if app.graphs.has(name):
        return saved_target(app, name)
    if name in app.registry.all(CatalogEntry):
        return bundled_target(app, name)
    if path := (own := project_workflows(app, directory)).get(name):
        return project_target(app, name, path)
    known = [*app.registry.all(CatalogEntry), *own]
    raise Refused(
        f'there is no workflow "{name[:100]}"{suggest(name, known)} '
        "`threadle graphs` lists their ids, and `threadle import FILE` gives a file one."
    )


def options_of(trigger: Trigger, directory: str, text: str | None) -> RunOptions:
    """`text` is the input, which is only ever a param's value."""
    given = {trigger.input_param: text} if trigger.input_param and text is not None else {}
    if trigger.label:
        given = {"label": trigger.label} | ({} if text is None else {"issue": text})
    return RunOptions(
        params=trigger.params | given,
        directory=directory,
        approve_all=trigger.approve_all,
        provider=trigger.provider,
        model=trigger.model,
        label=LABEL + trigger.id,
    )
