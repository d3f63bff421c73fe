"""Gitea and Forgejo."""

from __future__ import annotations

import contextlib

from threadle import NotFound, ThreadleError
from threadle_forge.api import Forbidden, Json
from threadle_forge.forge import (
    Check,
    Comment,
    Forge,
    Labelling,
    LineComment,
    comment_from,
    last_labelling,
)

_DRAFT = "WIP: "


class Gitea(Forge):
    async def permission(self, login: str) -> str:
        try:
            return await super().permission(login)
        except Forbidden:
            raise ThreadleError(
                f"the token may not ask whether {login} has write access. Make its account an "
                f"administrator of {self.api.repository}."
            ) from None

    async def last_labelling(self, number: int, label: str) -> Labelling | None:
        events = await self.api.pages(f"/issues/{number}/timeline")
        # The body of a label's event is "1" if it was put on, and empty if it was taken off.
        added = [e for e in events if e["type"] == "label" and e["body"] and e["label"]]
        return last_labelling(added, label, "user")

    async def line_comments(self, number: int, reviews: list[Json]) -> list[Comment]:
        sent = [review for review in reviews if review["state"] != "PENDING"]
        return [
            comment_from(
                "line", row, f"{row['path']}:{row['position'] or row['original_position']}"
            )
            for row in await self._lines_of(number, sent)
            if not row["resolver"]
        ]

    async def pulls_from(self, branch: str) -> list[Json]:
        pulls = await self.api.pages("/pulls", state="open")
        pulls += await self.api.get("/pulls", state="closed", sort="recentupdate", limit=50)
        # Once the branch is deleted, only `label` has its name.
        named = (pull for pull in pulls if pull["head"]["label"] == branch)
        return [pull for pull in named if pull["head"]["repo_id"] == pull["base"]["repo_id"]]

    async def create_pull(self, fields: Json, *, draft: bool) -> Json:
        title = _DRAFT * draft + fields["title"]
        return await self.api.send("POST", "/pulls", {**fields, "title": title})

    async def update_pull(self, pull: Json, fields: Json) -> Json:
        title = _DRAFT * pull["title"].startswith(_DRAFT) + fields["title"]
        return await super().update_pull(pull, {**fields, "title": title})

    async def create_review(self, number: int, fields: Json, lines: list[LineComment]) -> Json:
        # A request that was cut off leaves its first comments in a pending review. This joins it.
        pending = [review for review in await self.reviews(number) if review["state"] == "PENDING"]
        there = {
            (r["path"], r["position"], r["body"]) for r in await self._lines_of(number, pending)
        }
        comments = [
            {"path": line.path, "new_position": line.line, "body": line.body}
            for line in lines
            if line not in there
        ]
        body = {**fields, "comments": comments}
        return await self.api.send("POST", f"/pulls/{number}/reviews", body)

    async def checks(self, commit: str) -> list[Check]:
        checks, jobs = await super().checks(commit), []
        if any(check.state == "failed" and "/actions/runs/" in check.url for check in checks):
            # Forgejo, and Gitea before 1.25, lack these routes.
            with contextlib.suppress(NotFound):
                for run in await self.api.pages("/actions/runs", "workflow_runs", head_sha=commit):
                    jobs += await self.api.pages(f"/actions/runs/{run['id']}/jobs", "jobs")
        ids = {job["html_url"].partition("/actions/runs/")[2]: job["id"] for job in jobs}
        return [c._replace(job=ids.get(c.url.partition("/actions/runs/")[2])) for c in checks]

    async def _lines_of(self, number: int, reviews: list[Json]) -> list[Json]:
        return [
            row
            for review in reviews
            if review["comments_count"]
            for row in await self.api.get(f"/pulls/{number}/reviews/{review['id']}/comments")
        ]
