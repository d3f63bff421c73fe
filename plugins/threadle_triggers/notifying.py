"""Tells webhooks and commands that a job is done, has failed or waits."""

from __future__ import annotations

import html
import json
import os
import re
from typing import Any

import trio

from threadle import App, JobNews, ThreadleError, capture
from threadle_triggers.notifiers import Notifier, NotifySettings

LIMIT_S = 5
INSIDE = "THREADLE_NOTIFYING"
"""Set for a notifier's command, so that a run which it starts does not call it again."""
_DETAIL_CHARS = 500
# Discord refuses over 2,000 characters, and an escape or an emoji takes two.
_LABEL_CHARS = 300
_MARKDOWN = re.compile(r"[\\*~`|\[\]<>]|(?<![^\W_])_|_(?![^\W_])")
_WORDS = {"done": "is done", "failed": "has failed", "waiting": "is waiting"}


async def notify(app: App, news: JobNews, trigger_id: str | None, own: list[Notifier]) -> None:
    """`own` are the trigger's. Raises what went wrong, once all have had their turn."""
    problems = []

    async def send(notifier: Notifier) -> None:
        content = json.dumps(_message(news, trigger_id, notifier.outputs)).encode()
        try:
            with trio.fail_after(LIMIT_S):
                if notifier.command:
                    await _run(notifier.command, str(app.home), content)
                else:
                    await _post(str(notifier.url), content)
        except trio.TooSlowError:
            problems.append(f"{_name(notifier)} did not answer within {LIMIT_S} s")
        except ThreadleError as error:
            problems.append(f"{_name(notifier)} was not notified: {error}")

    try:
        everyones = app.fresh().settings.section(NotifySettings).notify
    except ThreadleError as error:
        everyones = []
        problems.append(str(error))
    chosen = {
        (each.url, *(each.command or ())): each
        for each in (*everyones, *own)
        if news.job.status in each.on and INSIDE not in os.environ
    }
    async with trio.open_nursery() as nursery:
        for notifier in chosen.values():
            nursery.start_soon(send, notifier)
    if problems:
        raise ThreadleError("; ".join(problems))


def _message(news: JobNews, trigger_id: str | None, with_outputs: bool) -> dict[str, Any]:
    job, detail = news.job, news.detail and news.detail[:_DETAIL_CHARS]
    waits = job.status == "waiting"
    line = f"threadle: {_inert(job.data['label'])} {_WORDS[job.status]} ({job.id})"
    return {
        # Slack shows `text`, and takes these three characters for mentions and links.
        **{"text": html.escape(line, quote=False), "mrkdwn": False},
        # Discord shows `content`.
        **{"content": _MARKDOWN.sub(r"\\\g<0>", line), "allowed_mentions": {"parse": []}},
        **{"status": job.status, "jobId": job.id, "graphId": job.graph_id},
        **{"label": job.data["label"], "trigger": trigger_id, "directory": job.data["directory"]},
        **{"error": None if waits else detail, "waitingFor": detail if waits else None},
        "spend": news.spend.public(),
        **({"outputs": dict(news.outputs)} if with_outputs else {}),
    }


def _inert(label: str) -> str:
    """One line, in which a zero-width space keeps chats from finding `@here` or an address."""
    plain = " ".join("".join(c if c.isprintable() else " " for c in label).split())
    return re.sub(r"@|:(?=//)", "\\g<0>\u200b", plain[:_LABEL_CHARS])


async def _run(argv: list[str], directory: str, content: bytes) -> None:
    # Not in the project, where a relative name could find a program that an agent wrote.
    program = os.path.expanduser(argv[0])  # noqa: PTH111
    env = {**os.environ, INSIDE: "1"}
    done = await capture([program, *argv[1:]], cwd=directory, env=env, stdin=content + b"\n")
    if done.exit_code:
        said = done.stderr.decode(errors="replace").strip()[-_DETAIL_CHARS:]
        raise ThreadleError(f"it exited {done.exit_code}{said and ': '}{said}")


async def _post(url: str, content: bytes) -> None:
    import httpx

    headers = {"Content-Type": "application/json"}
    try:
        # Loading the certificates takes long enough to be felt by a server's other jobs.
        async with (
            await trio.to_thread.run_sync(lambda: httpx.AsyncClient(timeout=None)) as client,
            client.stream("POST", url, content=content, headers=headers) as response,
        ):
            if not response.is_success:
                raise ThreadleError(f"it answered {response.status_code}")
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise ThreadleError(str(error) or type(error).__name__) from None


def _name(notifier: Notifier) -> str:
    """The notifier's name: of a URL only the host, since the rest is often a secret."""
    if notifier.command:
        return notifier.command[0]
    return re.split(r"[/?#]", str(notifier.url))[2].rpartition("@")[2]
