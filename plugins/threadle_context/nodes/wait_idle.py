from __future__ import annotations

import trio

from threadle import Refused, Session, Setup, SkipBranch, Step, StepError, Value
from threadle.agents.kept_session import KeptSession
from threadle.graph.values import SEPARATOR
from threadle_context.node_types import WaitIdleConfig
from threadle_context.sessions import may_get_a_session

_LOOK_EVERY_S = 1
_NO_SESSION = "wait for idle needs an inbound session. Wire a session or an agent into it."


def prepare(config: WaitIdleConfig, setup: Setup) -> WaitIdleConfig:
    if setup.sources and not may_get_a_session(setup):
        raise Refused(_NO_SESSION)
    if config.on_timeout == "skip":
        setup.guards()
    return config


async def run(config: WaitIdleConfig, step: Step) -> Value:
    if not (session := step.session):
        raise StepError(_NO_SESSION, retry=False)

    async def wait() -> Value:
        return Value(await _why_still_busy(step, session, config.timeout_ms / 1000))

    # A job that has parked comes back to its gate, whatever the session has done since.
    why = (await (step.once("wait", wait) if config.on_timeout == "park" else wait())).text
    text = SEPARATOR.join(step.texts) or None
    if why is None:
        return Value(text, session=session)
    step.log(f"◷ {why} → {config.on_timeout}")
    if config.on_timeout == "abort":
        raise StepError(why)
    if config.on_timeout == "skip":
        raise SkipBranch(why)
    text = text or f"(session {session.full_name} still busy after timeout)"
    return Value(await step.ask(text, parked=why), session=session)


async def _why_still_busy(step: Step, session: Session, timeout_s: float) -> str | None:
    if not step.is_real:
        return None
    kept = await trio.to_thread.run_sync(KeptSession.find, step.app, session)
    if kept is None or not await trio.to_thread.run_sync(kept.is_busy):
        return None
    step.log(f"◷ waiting for session {session.full_name} to go idle")
    deadline = trio.current_time() + timeout_s
    while (left := deadline - trio.current_time()) > 0:
        await step.sleep(min(left, _LOOK_EVERY_S))
        if not await trio.to_thread.run_sync(kept.is_busy):
            return None
    return f"wait for idle timed out: {session.full_name} is still busy after {timeout_s:g} s"
