"""The bodies that start and resume a job, and their relation to `RunOptions`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from threadle import App, Between, Matches, RunOption, UsageError, config, suggest
from threadle.actions.target import Target
from threadle.sdk.project_files import FileInProject
from threadle.structuring import json_keys

_OPTION_NAMES = {"project_dir": "directory", "scope": "only_nodes"}
_OF_THE_TARGET = ("graph_id", "template", "file", "workflow_file", "replay_from_job_id")
_KINDS = {"saved": "graphId", "bundled": "template"}


@config
class RunChanges:
    """The flags of `threadle run`. A resume keeps those that are left out."""

    params: dict[str, str] | None = None
    project_dir: str | None = None
    """A resume takes one only if the project has moved."""
    approve_all: bool | None = None
    ask: bool | None = None
    accept_imported: bool | None = None
    provider: str | None = None
    model: str | None = None
    fallback: list[str] | None = None
    allowed_tools: list[str] | None = None
    max_spend: Annotated[float, Between(0)] | None = None
    max_tokens: Annotated[int, Between(0)] | None = None
    max_calls: Annotated[int, Between(0)] | None = None
    timeout_s: Annotated[float, Between(0)] | None = None
    max_wait_s: Annotated[float, Between(0)] | None = None
    extra: dict[str, Any] | None = None
    """Plugins' flags, such as `{"dry-run": true}` or `{"reuse": true}`."""


@config
class GraphFile:
    """A file as the caller has read it. Its links are followed from `path`."""

    path: Annotated[str, Matches(r"(/[^/\x00]{1,255}){1,100}", "an absolute path")]
    graph: dict[str, Any]
    kind: Literal["file", "example", "project"] = "file"
    """Other than `file`: it was found by a short name, so it has to be confirmed."""


@config
class RunRequest(RunChanges):
    """Give one of `graphId`, `template`, `file` and `workflowFile`."""

    graph_id: str | None = None
    template: str | None = None
    """The id of a template or a recipe."""
    file: GraphFile | None = None
    workflow_file: FileInProject | None = None
    """One of a project's own files, which the server reads."""
    scope: list[str] | None = None
    """Run only these nodes, on earlier results."""
    from_nodes: list[str] | None = None
    replay_from_job_id: str | None = None
    """The job whose results a partial run builds on; by default the latest."""


def fields_of(app: App, body: RunChanges) -> dict[str, Any]:
    """The fields of `RunOptions` that the body gives."""
    known = app.registry.all(RunOption)
    for name, value in (body.extra or {}).items():
        if name not in known:
            raise UsageError(f'extra: there is no run option "{name}"{suggest(name, known)}')
        if not isinstance(value, str if known[name].takes_value else bool):
            wanted = "text" if known[name].takes_value else "true or false"
            raise UsageError(f"extra.{name}: must be {wanted}")
    return {
        _OPTION_NAMES.get(name, name): value
        for name, value in vars(body).items()
        if value is not None and name not in _OF_THE_TARGET
    }


def body_for(fields: Mapping[str, Any]) -> dict[str, Any]:
    keys = {_OPTION_NAMES.get(name, name): key for name, key in json_keys(RunRequest).items()}
    return {keys[name]: value for name, value in fields.items()}


def naming(target: Target) -> dict[str, Any]:
    if target.kind in _KINDS:
        return {_KINDS[target.kind]: target.ref}
    return {"file": {"path": target.ref, "graph": target.graph.document, "kind": target.kind}}
