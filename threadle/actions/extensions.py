"""How a plugin describes listeners, workflow formats and bundled workflows."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

if TYPE_CHECKING:
    from threadle.app import App
    from threadle.graph.source import Loaded, WorkflowFile
    from threadle.store.events import Spend
    from threadle.store.journal.jobs import Job


class JobNews(NamedTuple):
    job: Job
    """The job, with its new status."""
    detail: str | None
    """The error, or what it waits for."""
    spend: Spend
    outputs: Mapping[str, str]
    """Empty until it has ended."""


class JobListener(NamedTuple):
    id: str
    hear: Callable[[App, JobNews], Awaitable[None]]


class WorkflowFormat(NamedTuple):
    id: str
    suffixes: tuple[str, ...]
    """The file suffixes, in lower case, with the dot."""
    load: Callable[[App, WorkflowFile], Loaded]
    """Raises `Refused`. It runs none of the file's code: the user may not have agreed to that."""
    dump: Callable[[App, dict[str, Any], WorkflowFile | None], bytes] | None = None
    """Gets a graph's document, and what the file holds now if it exists. Returns its content."""
    entries: Callable[[bytes], list[str]] | None = None
    """For files that may hold several workflows, or none: their names, for `FILE:NAME`."""
    schema: Callable[[App], dict[str, Any]] | None = None
    """The JSON Schema that `threadle schema ID` prints."""
    starter: Path | None = None
    """The file that `threadle new` starts from."""


class CatalogEntry(NamedTuple):
    id: str
    kind: Literal["template", "recipe"]
    path: Path
    summary: str
    level: str = ""
    needs: str = ""
