"""Which step came to which state of the files, in a backup. The states stay in the repository."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from threadle import App, BackupPart, Matches, Refused, ThreadleError, config, json_bytes
from threadle.graph.json_file import parse_json_file, version_problem
from threadle.structuring import structure
from threadle_git.changes import Changes
from threadle_git.ledger import Ledger, Work
from threadle_git.places import jobs_folder
from threadle_git.worktree import remove_folder

_VERSION = 1
_Name = Annotated[str, Matches(r"(?a)\w{1,100}", "letters, digits or _")]


@config
class _Step:
    fingerprint: _Name
    node: str
    place: str
    began: float
    edits: bool
    start: dict[str, Any]
    result: dict[str, Any]
    status: Literal["working", "stopped", "failed", "done"]


@config
class _Part:
    job: _Name
    steps: list[_Step]


def save(app: App, with_secrets: bool) -> Iterator[BackupPart]:
    for folder in sorted(jobs_folder(app).glob("job_*")):
        try:
            steps = [work.to_json() for work in Ledger(app, folder.name).works().values()]
        except (OSError, ValueError, LookupError, TypeError, ThreadleError) as error:
            yield BackupPart(folder.name, None, f"it cannot be read: {error}")
            continue
        if steps:
            part = {"schemaVersion": _VERSION, "job": folder.name, "steps": steps}
            yield BackupPart(folder.name, json_bytes(part))


def restore(app: App, content: bytes) -> None:
    """Restore a job's ledger. It names no repository, so that pruning this copy leaves the refs of
    the original alone."""
    if problem := version_problem(document := parse_json_file(content), _VERSION):
        raise Refused(problem)
    part = structure(document, _Part)
    works = [_without_worktree(step) for step in part.steps]
    if (ledger := Ledger(app, part.job)).folder.exists():
        raise Refused("it is here already")
    try:
        for work in works:
            ledger.write_work(work)
    except OSError:
        remove_folder(ledger.folder)
        raise


def _without_worktree(step: _Step) -> Work:
    return Work(
        fingerprint=step.fingerprint,
        node=step.node,
        place=step.place,
        began=step.began,
        worktree=None,
        edits=step.edits,
        start=Changes.from_json(step.start),
        result=Changes.from_json(step.result),
        status="stopped" if step.status == "working" else step.status,
    )
