"""Adds a job's result to the summary page of a GitHub Actions step."""

from __future__ import annotations

import textwrap
from pathlib import Path

from threadle import JobNews, shortened

_MOST_CHARS = 20_000
"""For one job. GitHub drops a summary of over 1 MiB."""


def add_summary(path: Path, news: JobNews) -> None:
    job = news.job
    if job.status in ("running", "waiting"):
        return
    facts = [job.data["label"], news.detail, *(f"{k}: {v}" for k, v in news.outputs.items())]
    text = "\n".join(shortened("\n\n".join(filter(None, facts)), _MOST_CHARS).splitlines())
    with path.open("a", encoding="utf-8") as file:
        file.write(f"### threadle {job.id}: {job.status}, ${news.spend.usd:.2f}\n\n")
        # As a code block, so that an agent's text is not read as Markdown.
        file.write(f"{textwrap.indent(text, '    ')}\n\n")
