"""Runs one of the forge's nodes."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import Any

from threadle import Step, StepError, ThreadleError, Value, compact_json
from threadle.sdk.samples import sample_of
from threadle_forge import posting, pushing, reading
from threadle_forge.api import Json
from threadle_forge.connecting import connected
from threadle_forge.forge import Forge
from threadle_forge.preflight import filled

_STEPS: dict[str, Callable[[Forge, Any, Step], Awaitable[Json | Value]]] = {
    "issue": reading.issue,
    "read_pr": reading.read_pr,
    "watch_pr": reading.watch_pr,
    "checks": reading.checks,
    "push": pushing.push,
    "open_pr": posting.open_pr,
    "comment": posting.comment,
    "review_pr": posting.review_pr,
}


async def run(key: str, schema: Json | None, config: Any, step: Step) -> Value:
    if not step.is_real:
        step.log(f"{step.title}: the forge is not contacted in a rehearsal")
        return Value(compact_json(sample_of(schema, schema)) if schema else "")
    config = filled(config, step.fill, step.evaluate)
    try:
        async with connected(step.options.directory, step.log) as forge:
            result = await _STEPS[key](forge, config, step)
    except StepError:
        raise
    except ThreadleError as error:
        kept = f"Finished steps are kept: `threadle resume {step.job_id}` goes on from here."
        raise StepError(f"{str(error).removesuffix('.')}. {kept}") from None
    return result if isinstance(result, Value) else Value(compact_json(result))
