"""The steps that post to a forge.

A crash can come between a request and its record in the journal. So each post carries a hidden mark
of its step, and each attempt looks for that mark before it sends anything.
"""

from __future__ import annotations

import re
from collections.abc import Awaitable, Callable

from threadle import Refused, Step, one_line
from threadle.engine.digests import digest
from threadle_forge import pulls
from threadle_forge.api import Json
from threadle_forge.configs import CommentConfig, OpenConfig, ReviewConfig
from threadle_forge.forge import Forge, LineComment
from threadle_forge.text import marked, marks_in, paragraphs, without_token

_MOST_TITLE = 240


async def open_pr(forge: Forge, config: OpenConfig, step: Step) -> Json:
    key = _key(step)
    title = one_line(without_token(forge, config.title), _MOST_TITLE)
    if not title:
        raise Refused("the pull request's title is empty")
    fields = {"title": title, "body": marked(forge, config.body, key)}

    async def attempt() -> Json:
        found = await forge.pulls_from(config.branch)
        same_base = (pull for pull in found if config.base in ("", pull["base"]["ref"]))
        if pull := next((pull for pull in same_base if pull["state"] == "open"), None):
            return await forge.update_pull(pull, fields)
        if pull := _with_mark(found, key):
            return pull
        if not await forge.remote.tip(f"refs/heads/{config.branch}"):
            raise Refused(f'the forge has no branch "{config.branch}". Put a `push` step first.')
        branches = {"head": config.branch, "base": config.base or forge.default_branch}
        return await forge.create_pull({**fields, **branches}, draft=config.draft)

    pull = await forge.api.retrying(attempt)
    return _link(step, pull["number"], pull)


async def comment(forge: Forge, config: CommentConfig, step: Step) -> Json:
    number, key = int(config.number), _key(step, vars(config))
    await forge.issue(number)
    body = {"body": marked(forge, config.body, key, config.answers)}
    posted = await _once(
        forge,
        key,
        lambda: forge.comments(number),
        lambda: forge.api.send("POST", f"/issues/{number}/comments", body),
    )
    return _link(step, number, posted)


async def review_pr(forge: Forge, config: ReviewConfig, step: Step) -> Json:
    number, key = int(config.number), _key(step, vars(config))
    pull = await pulls.fetched(forge, await forge.pull(number))
    commit = config.commit or pull.commit
    # GitHub refuses the whole review for one comment on a line that the diff does not show.
    shown = _lines_in(await forge.remote.diff(pull.base_commit, commit, "-U3"))
    lines, others = [], []
    for each in config.comments:
        assert isinstance(each, dict)
        path, line, text = (
            str(each["path"]).removeprefix("./"),
            int(each["line"]),
            str(each["body"]),
        )
        if any(line in hunk for hunk in shown.get(path, ())):
            lines.append(LineComment(path, line, marked(forge, text, key)))
        else:
            others.append(f"`{path}:{line}`: {text}")
    body = marked(forge, paragraphs(config.body, *others), key)
    fields = {"event": "COMMENT", "commit_id": commit, "body": body}
    posted = await _once(
        forge,
        key,
        lambda: forge.reviews(number),
        lambda: forge.create_review(number, fields, lines),
    )
    return _link(step, number, posted)


async def _once(
    forge: Forge,
    key: str,
    listed: Callable[[], Awaitable[list[Json]]],
    post: Callable[[], Awaitable[Json]],
) -> Json:
    async def attempt() -> Json:
        return _with_mark(await listed(), key) or await post()

    return await forge.api.retrying(attempt)


def _key(step: Step, content: object = None) -> str:
    return digest(step.job_id, step.key.identity, content)[:20]


def _with_mark(rows: list[Json], key: str) -> Json | None:
    return next((row for row in rows if marks_in(row.get("body"))[:1] == [key]), None)


def _link(step: Step, number: int, posted: Json) -> Json:
    step.log(f"± {step.title}: {posted['html_url']}")
    return {"number": number, "url": posted["html_url"]}


def _lines_in(diff: str) -> dict[str, list[range]]:
    """By path: the lines of the new file that the diff shows."""
    found = {}
    for part in re.split(r"^diff --git .*\n", diff, flags=re.M):
        if path := re.search(r"^\+\+\+ b/([^\t\n]+)", part, re.M):
            hunks = re.findall(r"^@@ -\S+ \+(\d+)(?:,(\d+))? @@", part, re.M)
            found[path[1]] = [range(int(at), int(at) + int(count or 1)) for at, count in hunks]
    return found
