from __future__ import annotations

import trio

from threadle import AgentSpec, NotFound, Refused, Session, Setup, Step, StepError, Value
from threadle.errors import Missing
from threadle_context.extraction import build, check_range, given
from threadle_context.library import Library
from threadle_context.node_types import ContextConfig
from threadle_context.sessions import may_get_a_session


def prepare(config: ContextConfig, setup: Setup) -> ContextConfig:
    wanted = config.config
    check_range(wanted, "data.config")
    if not may_get_a_session(setup):
        _needs_payload(config.payload_hash, setup)
    elif config.kind == "distilled-summary":
        provider, model = wanted.provider or "auto", wanted.model or "default"
        setup.use_agent(AgentSpec(provider, None, model, "read", empty_workspace=True))
    elif config.kind == "files":
        setup.reads(
            f"a session's files{', with their content' if wanted.snapshot_contents else ''}"
        )
    else:
        setup.reads("a session's transcript")
    return config


def _needs_payload(payload_hash: str | None, setup: Setup) -> None:
    fix = (
        "Wire a session or an agent into it, or choose one from the library "
        "(in a terminal: `threadle library attach`)."
    )
    if not payload_hash:
        raise Refused(Missing(f"it has no payload. {fix}"))
    setup.reads(f"payload {payload_hash[:12]} of the library", code=payload_hash)
    try:
        Library(setup.app).get(payload_hash)
    except NotFound:
        raise Refused(Missing(f"its payload is missing ({payload_hash[:12]}). {fix}")) from None


async def run(config: ContextConfig, step: Step) -> Value | None:
    if step.session:
        return await build(step, step.session, config.kind, config.config)
    if config.payload_hash:
        payload = await trio.to_thread.run_sync(Library(step.app).get, config.payload_hash)
        source = payload["source"]
        return given(step, payload, Session(source["provider"], source["sessionId"]))
    if step.inputs:
        raise StepError("its input has no session. Wire a session or an agent in.", retry=False)
    return None
