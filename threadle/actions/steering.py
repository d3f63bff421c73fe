"""Sends a message to an agent at work, from any process."""

from __future__ import annotations

import time

from threadle.errors import Conflict, UsageError
from threadle.store.calls import CallRecord
from threadle.store.journal.jobs import Job, Journal

MOST_MESSAGE_CHARS = 100_000
_POLL_S = 0.02
_SEEN_WITHIN_S = 5


def steer(journal: Journal, job: Job, step: str | None, text: str) -> tuple[CallRecord, bool]:
    """Returns the call, and whether its runner has the message. If not, a resume passes it on."""
    if not text.strip():
        raise UsageError("the message is empty (in a terminal: give it with --text)")
    if len(text) > MOST_MESSAGE_CHARS:
        raise UsageError(
            f"the message is over {MOST_MESSAGE_CHARS:,} characters. Name a file instead."
        )
    call = _chosen_call(journal, job, step)
    address = {"call": call.key, "node": call.node, "step": call.request.step}
    key = journal.leave_message(job, {**address, "text": text})
    for _ in range(int(_SEEN_WITHIN_S / _POLL_S)):
        # In this order: a runner that takes the message says so before it ends the call.
        has_owner, now = journal.has_owner(job.id), journal.record(job.id, "call", str(call.number))
        if journal.record(job.id, "message", key).get("seen"):
            return call, True
        if CallRecord.from_json(now).state == "done":
            raise Conflict(f"{call.request.step} finished before the message reached it")
        if not has_owner:
            break
        time.sleep(_POLL_S)
    return call, False


def _chosen_call(journal: Journal, job: Job, step: str | None) -> CallRecord:
    """`step` is a node's id, or a step's path where a node is at work on several items."""
    latest = {call.key: call for call in journal.calls(job).values()}
    # A call that has stopped in a live job is about to go on, as after a usage limit.
    states = ("running", "stopped") if journal.has_owner(job.id) else ("running",)
    unfinished = [call for call in latest.values() if call.state in states]
    running = [call for call in unfinished if call.state == "running"]
    for calls in (running, unfinished):
        chosen = [call for call in calls if step == call.request.step] or [
            call for call in calls if step in (None, call.node)
        ]
        if len(chosen) == 1:
            return chosen[0]
        if chosen:
            raise UsageError(f"{job.id} has several agents at work. Name one: {_names(chosen)}")
    if unfinished:
        raise Conflict(f'{job.id} has no agent at work at "{step}", only at {_names(unfinished)}')
    raise Conflict(f"{job.id} ({job.status}) has no agent at work")


def _names(calls: list[CallRecord]) -> str:
    return ", ".join(f'"{call.request.step}"' for call in calls)
