"""How a request names one of the project's own workflow files."""

from __future__ import annotations

import os
from pathlib import Path, PurePath

import attrs

from threadle.actions.formats import format_of, workflow_suffixes
from threadle.actions.target import Target
from threadle.actions.targets import file_target
from threadle.app import App
from threadle.errors import NotFound, UsageError
from threadle.sdk.routes import InProject, project_directory
from threadle.structuring import config


@config
class FileInProject(InProject):
    path: str = attrs.field(kw_only=True)
    """From the project's directory."""


def editable_suffixes(app: App) -> list[str]:
    """Those of the formats that can be written as well as read."""
    formats = {suffix: format_of(app, Path(f"a{suffix}")) for suffix in workflow_suffixes(app)}
    return [suffix for suffix, found in formats.items() if found is None or found.dump]


def project_file(app: App, named: FileInProject) -> Path:
    directory, path = project_directory(app, named.project_dir), PurePath(named.path)
    if path.is_absolute() or ".." in path.parts:
        raise UsageError("path: give it from the project's directory, with no `..`")
    if path.suffix.lower() not in (suffixes := editable_suffixes(app)):
        raise UsageError(f"path: a workflow file ends in {', '.join(suffixes)}")
    if not os.path.isfile(file := Path(directory, path)):  # noqa: PTH113 (takes any name)
        raise NotFound(f"there is no file {named.path[:500]} in {directory}")
    return file


def project_file_target(app: App, named: FileInProject) -> Target:
    """It may have come with the repository, so it runs only once it has been confirmed."""
    return file_target(app, "project", project_file(app, named))
