"""Reads a pull request, and what it still needs."""

from __future__ import annotations

from typing import NamedTuple

from threadle import Refused, ThreadleError
from threadle_forge.api import Json
from threadle_forge.forge import Comment, Forge, comment_from
from threadle_forge.text import instructions, marks_in

_ASKING = ("COMMENTED", "CHANGES_REQUESTED", "COMMENT", "REQUEST_CHANGES")


class PullRequest(NamedTuple):
    number: int
    title: str
    url: str
    branch: str
    commit: str
    """Its last commit, which has been fetched, as has `base_commit`."""
    base: str
    base_commit: str
    from_fork: bool


async def fetched(forge: Forge, row: Json) -> PullRequest:
    head, base, number = row["head"], row["base"], row["number"]
    from_fork = (head["repo"] or {}).get("id") != base["repo"]["id"]
    # Just after a push, the API and `refs/pull` may still name the commit before it.
    is_live = row["state"] == "open" and not from_fork
    ref = f"refs/heads/{head['ref']}" if is_live else f"refs/pull/{number}/head"
    if not (commit := await forge.remote.fetch(ref)):
        raise ThreadleError(f"the branch of pull request #{number} is gone")
    base_commit = await forge.remote.fetch_branch(base["ref"])
    return PullRequest(
        *(number, row["title"], row["html_url"]),
        *(head["ref"], commit, base["ref"], base_commit, from_fork),
    )


def state_of(row: Json) -> str:
    return "merged" if row["merged"] else str(row["state"])


def refuse_fork(pull: PullRequest) -> None:
    if pull.from_fork:
        raise Refused(f"pull request #{pull.number} is from a fork, to which threadle cannot push.")


async def discussion(forge: Forge, number: int) -> list[Comment]:
    """Its comments, its reviews other than approvals, and their comments on lines."""
    reviews = await forge.reviews(number)
    return [
        *(comment_from("comment", row) for row in await forge.comments(number)),
        *(comment_from("review", row) for row in reviews if row["state"] in _ASKING),
        *await forge.line_comments(number, reviews),
    ]


async def unanswered(forge: Forge, number: int) -> list[Comment]:
    """The forge itself records what is answered, so no job takes up a comment a second time."""
    comments, answered = await discussion(forge, number), set[str]()
    for each in comments:
        answers = marks_in(each.body)[1:]
        if answers and (each.is_from_app or await forge.can_write(each.author)):
            answered.update(answers)
    return await instructions(forge, (each for each in comments if each.id not in answered))
