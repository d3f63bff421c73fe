"""GitHub, and GitHub Enterprise."""

from __future__ import annotations

from threadle_forge.api import Json
from threadle_forge.forge import (
    Check,
    Comment,
    Forge,
    Labelling,
    LineComment,
    comment_from,
    last_labelling,
)

_PASSING = ("success", "neutral", "skipped")


class GitHub(Forge):
    async def last_labelling(self, number: int, label: str) -> Labelling | None:
        events = await self.api.pages(f"/issues/{number}/events")
        return last_labelling([e for e in events if e["event"] == "labeled"], label, "actor")

    async def line_comments(self, number: int, reviews: list[Json]) -> list[Comment]:
        unsent = {review["id"] for review in reviews if review["state"] == "PENDING"}
        return [
            comment_from(
                "line", row, f"{row['path']}:{row.get('line') or row.get('original_line')}"
            )
            for row in await self.api.pages(f"/pulls/{number}/comments")
            if row["pull_request_review_id"] not in unsent
        ]

    async def pulls_from(self, branch: str) -> list[Json]:
        owner = self.api.repository.partition("/")[0]
        return await self.api.pages("/pulls", state="all", head=f"{owner}:{branch}")

    async def create_pull(self, fields: Json, *, draft: bool) -> Json:
        return await self.api.send("POST", "/pulls", {**fields, "draft": draft})

    async def create_review(self, number: int, fields: Json, lines: list[LineComment]) -> Json:
        comments = [{**line._asdict(), "side": "RIGHT"} for line in lines]
        body = {**fields, "comments": comments}
        return await self.api.send("POST", f"/pulls/{number}/reviews", body)

    async def checks(self, commit: str) -> list[Check]:
        runs = await self.api.pages(f"/commits/{commit}/check-runs", "check_runs")
        return [*await super().checks(commit), *map(_check_of, runs)]


def _check_of(run: Json) -> Check:
    output, is_done = run["output"], run["status"] == "completed"
    return Check(
        run["name"],
        "pending" if not is_done else "passed" if run["conclusion"] in _PASSING else "failed",
        "\n".join(filter(None, (output["title"], output["summary"], output["text"]))),
        run["html_url"] or "",
        # A job of GitHub Actions has the id of its check run.
        run["id"] if (run["app"] or {}).get("slug") == "github-actions" else None,
    )
