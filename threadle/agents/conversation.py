"""The user, as a run's calls meet them: requests become gates, and messages come by the journal."""

from __future__ import annotations

import contextlib
import math
from collections import defaultdict
from collections.abc import Callable

import trio

from threadle.agents.call import Call
from threadle.agents.cli_provider import CliProvider
from threadle.agents.contract import AgentRequest, Provider
from threadle.agents.user import NOBODY_ANSWERS, Asked, Decision, Permission, User, UserMessage
from threadle.engine.digests import digest
from threadle.engine.gates import Answer, Gate, first_answer, gate_for, stored_answer, stored_form
from threadle.engine.item_scope import ITEM_SCOPE
from threadle.engine.request import Request
from threadle.engine.run import POLL_S, Halted, Run
from threadle.engine.wakeup import Wakeup
from threadle.errors import ThreadleError
from threadle.shortening import one_line

PATIENCE_S = 60.0
"""How long a request waits in a run that was not started with `--ask`."""
_QUICK_POLL_S = 0.025
_UNANSWERED = Answer(False, NOBODY_ANSWERS)
_DENIED = "The user denied this."


class Conversations:
    """What the calls of one run share."""

    def __init__(self, run: Run, is_watched: Callable[[], bool]) -> None:
        self.run = run
        self.arrived = Wakeup()
        self.has_given_up = False
        """A request went unanswered, so nobody is there."""
        self.granted = {grant["scope"] for grant in run.journal.records(run.job, "grant").values()}
        self.open_gates: dict[str, Gate] = {}
        self._is_watched = is_watched
        self._providers = run.app.registry.all(Provider)
        self._messages: dict[str, list[str]] = defaultdict(list)
        self._unseen: dict[str, dict[str, str]] = {}
        self._count = 0
        self._live: dict[int, Conversation] = {}
        self._is_listening = False

    @property
    def can_ask(self) -> bool:
        options = self.run.plan.options
        if options.ask or options.approve_all:
            return options.ask
        return not self.has_given_up and self._is_watched()

    def may_ask(self, request: AgentRequest) -> bool:
        """Whether a new call's requests could be granted."""
        only_reads = request.access == "read" or any(
            request.agent in provider.read_only_agents for provider in self._providers.values()
        )
        return not (only_reads or self.run.plan.stand_in) and (self.can_ask or bool(self.granted))

    def messages_for(self, key: str) -> list[str]:
        """All that the user has sent to the calls with this key, which are at work on it now."""
        self._read()
        for number, message in list(self._unseen.items()):
            if message["call"] == key:
                del self._unseen[number]
                self.run.writer.record("message", number, {**message, "seen": True})
                self.run.log(f"✉ to {message['step']}: {message['text']}", message["node"])
        return self._messages.get(key, [])

    def join(self, call: Call) -> None:
        is_cli = isinstance(self._providers.get(call.record.provider), CliProvider)
        self._live[call.record.number] = call.user = Conversation(self, call, is_cli)
        call.has_unread = lambda: (
            len(self.messages_for(call.record.key)) > len(call.record.messages)
        )
        if not self._is_listening:
            self._is_listening = True
            self.run.companions.start_soon(self._listen)

    def attach(self, call: Call, step: Request) -> None:
        """A call that was taken up after a crash asks nothing until its step has come to it."""
        if conversation := self._live.get(call.record.number):
            conversation.step = step
            self.arrived.ring()

    def grant(self, scope: str) -> None:
        run = self.run
        self.granted.add(scope)
        run.writer.record("grant", digest(scope), {"scope": scope})
        for key, gate in self.open_gates.items():
            if gate.permission == scope:
                run.journal.leave_answer(run.job, key, stored_form(gate.node, Answer(True)))

    def _read(self) -> None:
        run = self.run
        # The run meets a failure of the journal too, and ends with it.
        with contextlib.suppress(ThreadleError):
            while message := run.journal.record(run.job.id, "message", str(self._count)):
                self._messages[message["call"]].append(message["text"])
                if not message.get("seen"):
                    self._unseen[str(self._count)] = message
                self._count += 1
                self.arrived.ring()

    async def _listen(self) -> None:
        ITEM_SCOPE.set(None)  # It serves all items, whichever has started it.
        while self._live:
            is_quick = any(each.is_cli for each in self._live.values())
            await self.run.wakeup.wait(_QUICK_POLL_S if is_quick else POLL_S)
            self._read()
            for number, each in list(self._live.items()):
                if each.call.record.state != "running":
                    del self._live[number]
                elif each.call.record.key in self._messages:
                    each.interrupt_for_messages()
        self._is_listening = False


class Conversation(User):
    """The user of one call."""

    def __init__(self, shared: Conversations, call: Call, is_cli: bool) -> None:
        self.call = call
        self.is_cli = is_cli
        self.step: Request | None = None
        self._shared = shared
        self._run = shared.run
        self._offered = len(call.record.messages)
        self._takes_messages = False

    async def next_message(self) -> UserMessage:
        self._takes_messages = True
        while len(texts := self._shared.messages_for(self.call.record.key)) <= self._offered:
            await self._shared.arrived.wait()
        self._offered += 1
        return UserMessage(self._offered - 1, texts[self._offered - 1])

    def interrupt_for_messages(self) -> None:
        """Interrupt the call for a message, but not before there is a session to continue, and a
        known cost to charge."""
        record = self.call.record
        can_go_on = record.session and record.usage and not record.worker_id
        if self.call.has_unread() and can_go_on and not self._takes_messages:
            self.call.interrupt()

    async def decide(self, asked: Asked) -> Decision:
        record, shared = self.call.record, self._shared
        if not record.request.may_ask:
            return Decision(False, NOBODY_ANSWERS)
        key = digest("request", record.number, asked.id)
        scope = _scope(asked)
        answer = stored_answer(self._run, key)
        if answer is None and scope in shared.granted:
            self.call.log(f"✓ allowed for this job: {_summary(asked)}", "meta")
            return Decision(True, by_user=True)
        if answer is None and shared.can_ask:
            try:
                with self.call.clock_stopped(), self._run.unless_halted():
                    answer = await self._wait_at_gate(key, asked)
            except Halted:
                # A denial would be the agent's to work round. A resume continues its session.
                self.call.interrupt()
                await trio.sleep_forever()
        if answer in (None, _UNANSWERED):
            return Decision(False, NOBODY_ANSWERS)
        assert answer is not None
        if not answer.approved:
            reason = (answer.text or "").strip()
            return Decision(False, f"{_DENIED} {reason}".strip(), by_user=True)
        if not isinstance(asked, Permission):
            form = Gate("", "", "", None, {}, choices=asked.choices, from_agent=True)
            text = form.answer_in(answer) or ""
            self.call.log(f"✓ answered: {text}", "meta")
            return Decision(True, text, by_user=True)
        if answer.for_job and scope:
            shared.grant(scope)
        how = "for this job" if answer.for_job else "once"
        self.call.log(f"✓ allowed {how}: {_summary(asked)}", "meta")
        return Decision(True, by_user=True)

    async def _wait_at_gate(self, key: str, asked: Asked) -> Answer:
        run, shared = self._run, self._shared
        while not (step := self.step):
            await shared.arrived.wait()
        gate = _gate(step, asked)
        what = "permission" if gate.permission else "an answer"
        with contextlib.ExitStack() as stack:
            stack.callback(ITEM_SCOPE.reset, ITEM_SCOPE.set(step.key.item_scope))
            self.call.log(f"? waits for {what}: {_summary(asked)}", "meta")
            shared.open_gates[key] = gate
            stack.callback(shared.open_gates.pop, key)
            run.writer.record("gate", key, gate._asdict())
            stack.callback(run.writer.record, "gate", key, None)
            stack.enter_context(run.waits.waiting(gate.node, f"{what} at {step.node.label}"))
            await run.flush()
            with trio.move_on_after(math.inf if run.plan.options.ask else PATIENCE_S):
                answer = await first_answer(run, key, gate, _QUICK_POLL_S)
                run.waits.lift_hold()
                return answer
            # An answer that came at the last moment stands.
            if run.journal.leave_answer(run.job, key, stored_form(gate.node, _UNANSWERED)):
                shared.has_given_up = True
                self.call.log(
                    f"nobody answered in {PATIENCE_S:g} s, so this request and later ones are "
                    "denied. A run can wait for them instead (in a terminal: --ask).",
                    "meta",
                )
            return stored_answer(run, key) or _UNANSWERED


def _scope(asked: Asked) -> str | None:
    return (asked.scope or _whole(asked)) if isinstance(asked, Permission) else None


def _whole(asked: Asked) -> str:
    return f"{asked.tool}: {asked.detail}" if isinstance(asked, Permission) else asked.text


def _summary(asked: Asked) -> str:
    return one_line(_whole(asked), 200)


def _gate(step: Request, asked: Asked) -> Gate:
    gate = gate_for(step, _whole(asked))._replace(
        attachments={}, from_agent=True, takes_comment=True, spend_usd=step.facts.spend_usd
    )
    if not isinstance(asked, Permission):
        return gate._replace(asks=True, choices=list(asked.choices))
    kind, title = ("diff", "the edit") if asked.is_edit else ("text", "details")
    evidence = [{"kind": kind, "title": title, "text": asked.preview}] if asked.preview else []
    return gate._replace(permission=_scope(asked), evidence=evidence)
