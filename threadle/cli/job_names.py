"""Finds the job that the user means by `last`, or by the start of its id."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING

from threadle.errors import NotFound, UsageError
from threadle.shortening import first_few

if TYPE_CHECKING:
    from threadle.actions.jobs_client import JobsClient, Row


def job_named(client: JobsClient, name: str) -> str:
    """A name that fits no job is returned as it is, for the caller to refuse."""
    if re.fullmatch(r"job_[0-9a-z]+_[0-9]+", name):
        return name
    if name == "last":
        return _last(client)
    start = f"job_{name.removeprefix('job_')}"
    found = _starting(client.jobs("recent"), start) or _starting(client.jobs("all"), start)
    if len(found) > 1:
        raise UsageError(
            f'"{name}" fits {len(found)} jobs: {first_few(found, 5)}. Give more of it.'
        )
    return found[0] if found else name


def _starting(rows: list[Row], start: str) -> list[str]:
    return [row["id"] for row in rows if row["id"].startswith(start)]


def _last(client: JobsClient) -> str:
    """The newest job of the project that the user is in; outside any, the newest of all."""
    rows, here = client.jobs("recent"), Path.cwd()
    if not rows:
        raise NotFound("there is no job yet. `threadle run` starts one.")
    job_id: str = next((row for row in rows if here.is_relative_to(row["directory"])), rows[0])[
        "id"
    ]
    return job_id
