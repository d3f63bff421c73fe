"""A chat is a row of gates. Each turn is stored whole, so a resume pays for none twice."""

from __future__ import annotations

import itertools

from threadle import AgentSpec, Message, MessageBlock, Refused, Setup, Step, StepError, Value
from threadle.engine.gates import next_message
from threadle.graph.values import SEPARATOR
from threadle_context.extraction import build
from threadle_context.node_types import ChatPartner, Extraction, LiveHandoffConfig
from threadle_context.sessions import may_get_a_session

_NOBODY = "it has nobody to chat with. Wire a session or an agent into it, or set ref."


def prepare(config: LiveHandoffConfig, setup: Setup) -> LiveHandoffConfig:
    if not (config.ref or may_get_a_session(setup)):
        raise Refused(_NOBODY)
    partner = config.ref or ChatPartner("auto")
    spec = AgentSpec(partner.provider, partner.name or None, config.model or "default", "read")
    is_needed = not (setup.options.approve_all or may_get_a_session(setup))
    setup.use_agent(spec, for_certain=is_needed)
    return config


class _Chat:
    def __init__(self, step: Step) -> None:
        self.text = SEPARATOR.join(step.texts)
        self.session = step.session
        self.messages: list[Message] = []
        self._step = step

    async def open(self) -> Value:
        if self.session or self._step.options.approve_all:
            return Value()
        return await self._send(self.text)

    async def next_turn(self) -> Value:
        so_far = [{"role": str(each.role), "text": each.blocks[0].text} for each in self.messages]
        message = await next_message(self._step, self.text, so_far)
        return Value() if message is None else await self._send(message)

    def add(self, turn: Value) -> None:
        if turn.items:
            message, reply = turn.items
            self.messages.append(Message("user", None, [MessageBlock("text", str(message.text))]))
            self.messages.append(
                Message("assistant", None, [MessageBlock("text", str(reply.text))])
            )
            self.session = reply.session

    async def _send(self, message: str) -> Value:
        reply = await self._step.call_agent(message, self.session)
        if not reply.session:
            raise StepError("its provider keeps no session, so there can be no chat", retry=False)
        return Value(items=(Value(message), reply))


async def run(config: LiveHandoffConfig, step: Step) -> Value | None:
    chat = _Chat(step)
    if chat.session:
        step.move_agent(chat.session.provider)
    elif not chat.text:
        return None
    chat.add(await step.once("opening", chat.open))
    for number in itertools.count(1):
        turn = await step.once(f"turn {number}", chat.next_turn)
        if not turn.items:
            break
        chat.add(turn)
    if not chat.session or (step.options.approve_all and not chat.messages):
        return Value(chat.text or None, session=chat.session)
    return await build(step, chat.session, config.handoff_kind, Extraction(), chat.messages)
