"""What holds for the agents and the programs of a job that uses a forge."""

from __future__ import annotations

import os
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from threadle import Step, StepError, ThreadleError, Value
from threadle.process.confinement import is_confined
from threadle_forge.agent_config import config_from
from threadle_forge.locating import TOKEN_VARIABLES

if TYPE_CHECKING:
    from threadle_forge.forge import Forge

_RECORD = "forge: untrusted"


async def note_untrusted(step: Step, forge: Forge, base_commit: str) -> None:
    """Record that the job has a stranger's text from now on, also after a resume."""
    if await forge.remote.has_stored_credentials():
        raise ThreadleError(
            "the repository's git config holds a password or a token, which an agent could read. "
            "Remove it; in a CI job, give actions/checkout `persist-credentials: false`."
        )
    step.run.writer.record("part", _RECORD, {"value": None, "base": base_commit})
    await step.run.flush()


async def guard(
    step: Step, proceed: Callable[[Step], Awaitable[Value | None]], *, hides_tokens: bool
) -> Value | None:
    if not (step.agent or step.node.type in ("command", "custom")):
        return await proceed(step)
    untrusted = step.run.journal.record(step.job_id, "part", _RECORD)
    if untrusted or hides_tokens:
        blank = {name: "" for name in TOKEN_VARIABLES if name in os.environ}
        step.env = {**step.env, **blank}
    if not untrusted:
        return await proceed(step)
    if not is_confined():
        raise StepError(
            "the job has read text from a forge, which a stranger may have written, so its agents "
            "and programs run only in a sandbox. Give this step `isolation: sandbox`, and resume.",
            retry=False,
        )
    if not step.agent or step.agent.empty_workspace:
        return await proceed(step)
    async with config_from(untrusted["base"], step):
        return await proceed(step)
