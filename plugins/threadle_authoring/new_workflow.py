"""Starts a workflow in the project."""

from __future__ import annotations

import contextlib
import re
from pathlib import Path

from threadle import WorkflowFormat
from threadle.actions.formats import format_of, workflow_suffixes
from threadle.actions.target import PROJECT_WORKFLOWS
from threadle.actions.targets import NoSuchTarget, target_as_written
from threadle.app import App
from threadle.errors import Refused, UsageError
from threadle.graph.model import NAME
from threadle.store.files import create_file
from threadle_authoring.exchange import export_file

_TEMPLATE = "one-shot-agent"


def new_workflow(
    app: App, name: str, directory: str, template: str | None = None
) -> tuple[Path, list[str]]:
    """A file that `threadle run NAME` finds, and what it took in. It may copy a target."""
    suffix = next((each for each in workflow_suffixes(app) if name.lower().endswith(each)), "")
    name = name[: len(name) - len(suffix)]
    if not re.fullmatch(NAME, name) or name.startswith("-"):
        raise UsageError(f'"{name[:80]}" cannot be a name: use 1 to 64 letters, digits, _ or -')
    with contextlib.suppress(NoSuchTarget):
        taken = target_as_written(app, name, directory)
        raise Refused(
            f'"{name}" is taken by {taken.file or f"a {taken.kind} graph"}. Pick another.'
        )
    suffix = suffix or (".yaml" if "yaml" in app.registry.all(WorkflowFormat) else ".json")
    form = format_of(app, path := Path(directory, PROJECT_WORKFLOWS, name + suffix))
    notices: list[str] = []
    if form and form.starter and template is None:
        content = form.starter.read_bytes()
    else:
        content, _, notices = export_file(app, template or _TEMPLATE, directory, suffix, named=name)
    path.parent.mkdir(parents=True, exist_ok=True)
    create_file(path, content)
    return path, notices
