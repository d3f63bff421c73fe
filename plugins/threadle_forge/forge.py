"""What all forges have in common. Gitea's API follows GitHub's in most things."""

from __future__ import annotations

import abc
from datetime import datetime
from typing import Literal, NamedTuple

from threadle import NotFound
from threadle_forge.api import Api, Json
from threadle_forge.locating import Location
from threadle_forge.remote import Remote


class Comment(NamedTuple):
    id: str
    author: str
    body: str
    place: str = ""
    """For one on a line: `path:line`."""
    is_from_app: bool = False
    """The author is an app that the repository's owner has installed, such as GitHub Actions."""


class LineComment(NamedTuple):
    path: str
    line: int
    body: str


class Labelling(NamedTuple):
    id: int
    by: str
    at: datetime


class Check(NamedTuple):
    name: str
    state: Literal["pending", "passed", "failed"]
    summary: str
    url: str
    job: int | None = None
    """The job of the forge's own CI, whose log can be had."""


class Forge(abc.ABC):
    def __init__(self, api: Api, remote: Remote, location: Location, default_branch: str) -> None:
        self.api = api
        self.remote = remote
        self.location = location
        self.default_branch = default_branch
        self._writers: dict[str, bool] = {}

    async def issue(self, number: int) -> Json:
        return await self._numbered("issue", f"/issues/{number}", number)

    async def pull(self, number: int) -> Json:
        return await self._numbered("pull request", f"/pulls/{number}", number)

    async def open_issues(self, label: str) -> list[Json]:
        rows = await self.api.pages("/issues", state="open", labels=label)
        # Gitea passes over a label that does not exist, and gives every issue.
        issues = (row for row in rows if not row.get("pull_request") and has_label(row, label))
        return sorted(issues, key=lambda row: row["number"])

    async def comments(self, number: int) -> list[Json]:
        return await self.api.pages(f"/issues/{number}/comments")

    async def reviews(self, number: int) -> list[Json]:
        return await self.api.pages(f"/pulls/{number}/reviews")

    async def can_write(self, login: str) -> bool:
        if login not in self._writers:
            try:
                permission = login and await self.permission(login)
            except NotFound:
                permission = "none"
            self._writers[login] = permission in ("owner", "admin", "write")
        return self._writers[login]

    async def permission(self, login: str) -> str:
        return str((await self.api.get(f"/collaborators/{login}/permission"))["permission"])

    async def checks(self, commit: str) -> list[Check]:
        states: dict[str, Literal["pending", "passed", "failed"]]
        states = {"pending": "pending", "failure": "failed", "error": "failed"}
        return [
            Check(
                row["context"],
                states.get(row.get("state") or row["status"], "passed"),
                row["description"] or "",
                row["target_url"] or "",
            )
            for row in await self.api.pages(f"/commits/{commit}/status", "statuses")
        ]

    async def log(self, job: int) -> str:
        return (await self.api.response(f"/actions/jobs/{job}/logs")).text

    @abc.abstractmethod
    async def last_labelling(self, number: int, label: str) -> Labelling | None: ...

    @abc.abstractmethod
    async def line_comments(self, number: int, reviews: list[Json]) -> list[Comment]: ...

    @abc.abstractmethod
    async def pulls_from(self, branch: str) -> list[Json]:
        """The open ones, and those that were closed lately."""

    @abc.abstractmethod
    async def create_pull(self, fields: Json, *, draft: bool) -> Json: ...

    async def update_pull(self, pull: Json, fields: Json) -> Json:
        return await self.api.send("PATCH", f"/pulls/{pull['number']}", fields)

    @abc.abstractmethod
    async def create_review(self, number: int, fields: Json, lines: list[LineComment]) -> Json: ...

    async def _numbered(self, noun: str, path: str, number: int) -> Json:
        try:
            found: Json = await self.api.get(path)
        except NotFound:
            raise NotFound(
                f"{self.api.repository} has no {noun} #{number}. It was deleted, or the number "
                "is wrong."
            ) from None
        return found


def author_of(row: Json, key: str = "user") -> str:
    """Empty if the account is gone."""
    return str((row.get(key) or {}).get("login", ""))


def comment_from(kind: str, row: Json, place: str = "") -> Comment:
    is_from_app = (row.get("user") or {}).get("type") == "Bot"
    return Comment(f"{kind}-{row['id']}", author_of(row), row.get("body") or "", place, is_from_app)


def labels_of(issue: Json) -> list[str]:
    return [each if isinstance(each, str) else each["name"] for each in issue["labels"] or ()]


def has_label(issue: Json, label: str) -> bool:
    return label.lower() in map(str.lower, labels_of(issue))


def last_labelling(events: list[Json], label: str, actor: str) -> Labelling | None:
    own = [event for event in events if event["label"]["name"].lower() == label.lower()]
    last = max(own, key=lambda event: event["id"], default=None)
    if last is None:
        return None
    return Labelling(last["id"], author_of(last, actor), datetime.fromisoformat(last["created_at"]))
