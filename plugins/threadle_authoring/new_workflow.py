"""Starts a workflow in the project."""

from __future__ import annotations

import contextlib
import re
from pathlib import Path

from threadle.actions.targets import PROJECT_WORKFLOWS, NoSuchTarget, target_as_written
from threadle.app import App
from threadle.errors import Refused, UsageError
from threadle.graph.model import NAME
from threadle.store.files import create_file, json_bytes
from threadle_authoring.exchange import export_graph


def new_workflow(app: App, name: str, directory: str, template: str) -> tuple[Path, list[str]]:
    """A copy of the target `template`, which `threadle run NAME` finds, and what it took in."""
    name = name.removesuffix(".json")
    if not re.fullmatch(NAME, name) or name.startswith("-"):
        raise UsageError(f'"{name[:80]}" cannot be a name: use 1 to 64 letters, digits, _ or -')
    with contextlib.suppress(NoSuchTarget):
        taken = target_as_written(app, name, directory)
        raise Refused(
            f'"{name}" is taken by {taken.file or f"a {taken.kind} graph"}. Pick another.'
        )
    document, notices = export_graph(app, template, directory)
    path = Path(directory, PROJECT_WORKFLOWS, f"{name}.json")
    path.parent.mkdir(parents=True, exist_ok=True)
    create_file(path, json_bytes({**document, "name": name}))
    return path, notices
