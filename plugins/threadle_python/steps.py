"""Serves one request of a workflow's code, as a durable step."""

from __future__ import annotations

import contextlib
import json
import time
from collections.abc import Awaitable, Callable
from functools import cached_property
from typing import Any

from threadle import NodeState, Refused, Session, SkipBranch, Step, StepError, Value
from threadle.engine import durable
from threadle.engine.node_policy import failure_report
from threadle.engine.shapes import own_shape
from threadle.graph.value_types import canonical_text
from threadle.graph.values import Input
from threadle.sdk.flows.functions import MADE_UP
from threadle.sdk.flows.link import Message
from threadle.sdk.samples import sample_of
from threadle.shortening import one_line, shortened
from threadle_python.caught import REASON_CHARS, Failures
from threadle_python.planning import Asked, Planner
from threadle_python.requested import RequestedStep
from threadle_python.scopes import Name, Scope, Scopes
from threadle_python.snapshots import Snapshots
from threadle_python.subworkflows import SubWorkflow
from threadle_python.unpaid import Unpaid


class Steps:
    def __init__(self, host: Step, scopes: Scopes, failures: Failures, unpaid: Unpaid) -> None:
        self._host = host
        self._run = host.run
        self._scopes = scopes
        self._failures = failures
        self._unpaid = unpaid
        self._snapshots = Snapshots(host)

    async def answer(self, message: Message) -> Message:
        """Raises `Halted` if the run is ending."""
        scope = self._scopes[message["scope"]]
        try:
            if "workflow" in message["request"]:
                return await self._workflow(scope, message)
            return await self._node(scope, message)
        except Refused as refusal:
            return {"refused": " ".join(refusal.problems)}
        except durable.NotRun:
            return {"stop": True}

    async def _node(self, scope: Scope, message: Message) -> Message:
        request, run, planner = message["request"], self._run, self._planner
        asked, session = Asked(planner, request), request.get("session")
        continued = session and [session["provider"], session["id"]]
        is_worktree = "worktree" in request
        files = scope.applies if is_worktree else message["files"]
        name = self._scopes.name(scope, asked.kind, asked.facts, continued, files)
        planned, problems = await planner.plan(asked, name.node, scope.titled(asked.title))
        inputs = [
            Input(Value(attachments=each), "step", None, f"changes {number}")
            for number, each in enumerate(message["attachments"], 1)
        ]
        inputs += [] if asked.text is None else [Input(Value(asked.text), "prompt")]
        step = RequestedStep(self._host, planned, inputs, name)
        step.takes_failure = planned.type.asks_user or not message["check"]
        if session:
            step.key.previous = Value(session=Session(**session))
            if step.agent and asked.data["ref"]["provider"].startswith("auto"):
                step.move_agent(session["provider"])
            elif step.agent and not step.can_go_on_from(Session(**session)):
                problems = [f"that session is with {session['provider']}. Use the same provider."]
        is_stored = step.key.fingerprint in run.results.kept
        if is_worktree and not is_stored and (earlier := self._snapshots.stand_in(scope)):
            return earlier
        if problems and not (is_stored and planned.config is not None):
            raise Refused(*map(asked.in_its_words, problems))
        facts = {"type": planned.type.id, "text": asked.shown, "costly": planned.costly}
        added = self._scopes.announce(
            scope, name.node, message["source"], title=step.title, **facts
        )
        if not is_stored and planned.costly:
            prompt = f": {one_line(added.text, 100)}" if planned.agent else ""
            step.log(f"+ {step.title} at {added.source}{prompt}")
        where = f"{step.title} at {added.source}"
        if request.get("form") == "apply" and "branch" not in request["keys"]["apply"]:
            self._snapshots.note_apply(scope)
        reply = await self._durably(scope, name, where, lambda tally: self._perform(step, tally))
        if is_worktree and reply["ok"]:
            scope.snapshot = reply
        return reply

    async def _perform(self, step: RequestedStep, tally: durable.Tally) -> tuple[Message, Value]:
        run, planned = self._run, step.planned
        kept = run.results.kept.get(step.key.fingerprint)
        if kept and kept["value"] and not self._reply(step, Value.from_json(kept["value"]))["ok"]:
            del run.results.kept[step.key.fingerprint]
        if run.plan.inert and planned.costly and not planned.agent:
            step.log(f"⤳ {step.title} not started")
            return self._reply(step, value := Value(MADE_UP, attachments=step.attachments)), value
        if run.forecast and planned.type.asks_user and not planned.type.picks:
            raise durable.NotRun
        run.nodes.set_state(NodeState(planned.id, "queued" if planned.costly else "running"))
        with contextlib.nullcontext() if planned.costly else self._unpaid.work():
            value = await durable.run_step(step, tally) or Value("")
        if self._host.node.retry:
            run.results.kept[step.key.fingerprint] = {"node": planned.id, "value": value.to_json()}
        return self._reply(step, value), value

    def _reply(self, step: Step, value: Value) -> Message:
        failed, text = failure_report(step.planned, value), value.text or ""
        reply: Message = {"ok": True, "text": text, "attachments": value.attachments or {}}
        reply["session"] = value.session and value.session._asdict()
        if failed and step.planned.type.asks_user:
            return {**reply, "text": failed[1], "comment": failed[1]}
        if failed:
            return {**reply, "ok": False, "text": failed[1]}
        shape = own_shape(step.planned)
        if shape.get("type") != "string":
            with contextlib.suppress(ValueError):
                reply["value"] = json.loads(canonical_text(text, "json"))
        is_made_up = self._run.plan.inert and step.planned.costly and not step.agent
        if is_made_up and shape != {"type": "string"}:
            reply["value"] = sample_of(shape, dict(shape))
        return reply

    async def _workflow(self, scope: Scope, message: Message) -> Message:
        request = message["request"]
        asked = (request["workflow"], request["params"], message["files"])
        name = self._scopes.name(scope, "workflow", *asked)
        workflow = SubWorkflow(self._host, self._planner, name.node, message)
        title = scope.titled(request["workflow"])
        facts = {"type": "workflow", "text": json.dumps(request["params"], ensure_ascii=False)}
        added = self._scopes.announce(scope, name.node, message["source"], title=title, **facts)
        where = f"{title} at {added.source}"
        return await self._durably(scope, name, where, lambda tally: workflow.run())

    async def _durably(
        self,
        scope: Scope,
        name: Name,
        where: str,
        perform: Callable[[durable.Tally], Awaitable[tuple[Message, Value]]],
    ) -> Message:
        """Gives a failure that stands, or performs the step. Either way it shows how that ended."""
        run, tally, began = self._run, durable.Tally(), time.perf_counter()
        self._failures.go_past(scope)
        value = Value()
        if reply := self._failures.replay(name.node):
            tally.kept = 1
        else:
            try:
                reply, value = await perform(tally)
            except durable.NotRun:
                run.nodes.set_state(NodeState(name.node, "idle", "would run"))
                raise
            except (StepError, SkipBranch) as error:
                reply = {"ok": False, "text": str(error)}
                if isinstance(error, StepError) and error.abort:
                    run.halt(f"{where}: {error}", at_once=True)
            if not reply["ok"] and await self._has_open_gate(name.node):
                # Nobody has refused anything, so the code must not go on as if they had.
                run.halt(f"{where}: {reply['text']}")
            if reply["ok"] or not run.ending:
                self._failures.note(scope, name.node, reply)
        why = None if reply["ok"] else shortened(reply["text"] or "it failed", REASON_CHARS)
        took = int((time.perf_counter() - began) * 1000)
        shown = None if value == Value() else value
        status: Any = "success" if reply["ok"] else "error"
        run.nodes.set_state(
            NodeState(name.node, status, why, tally.attempts, tally.reused, took, shown)
        )
        run.raise_if_halted()
        return {**reply, "step": name.node}

    async def _has_open_gate(self, node: str) -> bool:
        run = self._run
        if run.gatekeeper:
            return False
        await run.flush()
        return any(each.startswith(node) for each in run.journal.nodes_with(run.job, "gate"))

    @cached_property
    def _planner(self) -> Planner:
        return Planner(self._host)
