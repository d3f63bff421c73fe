"""The one way in which a step calls an agent: within its slots, budget and pauses."""

from __future__ import annotations

import copy
import hashlib
import math
import time
from collections import defaultdict
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import attrs
import trio

from threadle.agents.ask import Ask, with_messages
from threadle.agents.call import Call
from threadle.agents.cli_provider import CliProvider
from threadle.agents.contract import Provider
from threadle.agents.conversation import Conversations
from threadle.agents.disconnected_calls import DisconnectedCalls
from threadle.agents.earlier_calls import EarlierCalls
from threadle.agents.fallback import Fallbacks
from threadle.agents.pauses import Pauses
from threadle.agents.places import project_of, sole_writer, without_stranded_session, workplace_for
from threadle.agents.pricing import Pricer
from threadle.agents.settings import AgentSettings
from threadle.engine.run import POLL_S, Halted, Run
from threadle.errors import PauseExpired, StepError, UnknownSession, UsageLimit
from threadle.graph.values import Session, Value
from threadle.process.launcher import ContactLost, Workplace
from threadle.store.calls import CallRecord
from threadle.store.events import Spend
from threadle.store.files import private_folder

if TYPE_CHECKING:
    from threadle.engine.step import Step

Schema = dict[str, Any]


class AgentRunner:
    def __init__(self, run: Run, is_watched: Callable[[], bool]) -> None:
        self._run = run
        self._settings = run.app.settings.section(AgentSettings)
        self._pricer = Pricer(run.app)
        self._pauses = Pauses(run)
        self._remarks: set[str] = set()
        self._made: dict[str, list[CallRecord]] = defaultdict(list)
        self._cut_off: dict[str, CallRecord] = {}
        """By key: the call that a retry would make again, though it may have finished."""
        self._conversations = Conversations(run, is_watched)
        self.earlier = EarlierCalls(run, self._pauses, self._call, self._conversations.attach)
        self.disconnected_calls = DisconnectedCalls(run, self._call)

    async def call(
        self, step: Step, prompt: str, session: Session | None, fork: bool, schema: Schema | None
    ) -> Value:
        if step.agent is None:
            raise StepError("its plugin calls an agent without `setup.use_agent`", retry=False)
        agents = Fallbacks(step, self._pauses, session)
        asked = f"{step.key.fingerprint}{step.part}{prompt!a}"
        key = hashlib.sha256(asked.encode()).hexdigest()[:32]
        record = await self.earlier.of_step(
            step, key, is_first=not self._made[step.key.fingerprint]
        )
        record = inherited = self._cut_off.pop(key, record)
        ask = Ask(key, prompt, None, False, None)
        if session and session.provider not in step.agent.providers:
            session = None
        if session and not (record and record.state == "done"):
            ask = Ask(key, prompt, session.id, fork, await project_of(step, session, fork))
        while not (record and record.state == "done"):
            before = copy.copy(record)
            await self._run.waits.go_ahead(step.node.id)
            agent, now = await agents.next(ask, record)
            turn = step.replace(agent=agent)
            now = without_stranded_session(turn, now)
            if record and (now.carries_on or record.provider != agent.provider):
                await self._deliver_unfinished(step, record)
            try:
                async with (
                    sole_writer(turn, agent.provider, now) as note_call,
                    step.slot(),
                    workplace_for(turn, now, self._settings.max_agent_calls) as workplace,
                ):
                    # A line may have come back, with spend to count and this very call's answer.
                    await self.disconnected_calls.collect()
                    if record and record.disconnected and not record.error:
                        self._fail_disconnected(record)
                    if record == before and not agents.is_paused:
                        record = await self._start(turn, agents, now, schema, note_call, workplace)
            except UnknownSession:
                if not now.carries_on:
                    raise
                record = None
        step.reattached |= record is inherited
        await self._run.plan.launcher.deliver(step, record.worker_id, record.folder)
        self._made[step.key.fingerprint].append(record)
        tokens = sum(model.input + model.output for model in record.usage or ())
        total = tokens + (session.tokens if session and session.provider == record.provider else 0)
        known = Session(record.provider, record.session, total) if record.session else None
        return Value(record.answer, session=known, last_reply=record.last_reply)

    async def take_up(self, nursery: trio.Nursery) -> None:
        await self.earlier.take_up(nursery)

    async def let_finish(self) -> None:
        await self.earlier.let_finish()

    async def end_other_items(self, whole: Step, items: list[Step]) -> None:
        await self.earlier.end_other_items(whole, items)

    async def collect_disconnected(self) -> None:
        await self.disconnected_calls.collect()
        self.disconnected_calls.warn()

    def forget(self, step: Step) -> None:
        """The step failed despite these answers, so a resume must not take them again."""
        for record in self._made.pop(step.key.fingerprint, ()):
            record.move_to("failed")
            self._store(record)

    async def _deliver_unfinished(self, step: Step, record: CallRecord) -> None:
        """A call that failed or was stopped leaves its edits. Its own error is the news."""
        try:
            await self._run.plan.launcher.deliver(step, record.worker_id, record.folder)
        except StepError as error:
            step.log(f"⚠ {step.title}: {error}")

    def _fail_disconnected(self, record: CallRecord) -> None:
        """A call that may have finished is made again only after its loss has been a failure."""
        record.error = (
            "its call may have finished, on a machine that is out of reach. Bring that back and "
            "resume to take its answer. If it stays away, a resume makes the call again."
        )
        self._store(record)
        self._cut_off[record.key] = record
        raise ContactLost(record.error)

    async def _start(
        self,
        step: Step,
        agents: Fallbacks,
        ask: Ask,
        schema: Schema | None,
        note_call: Callable[[str], None],
        workplace: Workplace,
    ) -> CallRecord:
        run, agent = self._run, step.agent
        assert agent is not None
        has_waited = False
        while not (record := self._admit(lambda: self._new_record(step, ask, schema, workplace))):
            if not has_waited:
                step.log(f"… {step.title} waits: calls under way may use up a parent job's budget")
            has_waited = True
            with run.unless_halted():
                await trio.sleep(POLL_S)
        if agents.is_fallback:
            record.is_fallback = True
            self._store(record)
        folder, directory = record.request.folder, record.request.directory
        note_call(folder)
        how = f", {'forking' if ask.fork else 'continuing'} its session" if ask.session else ""
        where = f" in {directory}" if ask.directory not in (None, step.directory) else ""
        step.log(f"▸ {step.title}: {agent}{'' if agent.link else how}{where}{workplace.label}")
        await run.flush()
        if run.stopping:
            record.move_to("stopped")
            record.usage, record.spend = (), Spend()
            self._charge(Call(record, self._pricer))
            raise Halted
        try:
            await self._follow(step, record, workplace)
            self._pauses.lifted(agents.name)
        except StepError as error:
            if isinstance(error, UsageLimit):
                self._pauses.hit(agents.name, error)
            elif not agents.passes_over(error):
                raise
            record.move_to("stopped")
            if ask.carries_on:
                record.tools = record.tools or ask.carries_on.tools
            self._store(record)
        finally:
            if record.state != "done":
                await self._deliver_unfinished(step, record)
            if record.disconnected:
                self._cut_off[ask.key] = record
                self.disconnected_calls.add(record)
        return record

    def _admit(self, make_record: Callable[[], CallRecord]) -> CallRecord | None:
        """Count a new call against all budgets. None if it has to wait for others."""
        run, shared = self._run, self._run.meter.shared
        with run.meter.using_budget_files(), shared.locked():
            run.meter.read()
            if why := shared.refuse_a_call():
                run.halt(why)
            elif not run.ending and shared.has_room_for_a_call():
                self._charge(Call(record := make_record(), self._pricer))
                return record
        run.raise_if_halted()
        return None

    def _new_record(
        self, step: Step, ask: Ask, schema: Schema | None, workplace: Workplace
    ) -> CallRecord:
        run, agent = self._run, step.agent
        assert agent is not None
        number = len(run.calls) + 1
        folder = run.journal.folder(run.job.id)
        directory = ask.directory or step.directory
        if agent.empty_workspace and not ask.directory:
            directory = str(private_folder(folder / f"empty-{step.planned.rank}"))
        messages = tuple(self._conversations.messages_for(ask.key))
        request = agent.request(
            prompt=with_messages(ask.prompt, messages),
            directory=directory,
            folder=str(folder / f"call-{number}"),
            job_id=run.job.id,
            started=time.time(),
            work_started=ask.work_started,
            title=f"threadle: {run.plan.graph.name} · {step.title}"[:120],
            step=step.key.path,
            session=ask.session,
            fork=ask.fork,
            output_schema=schema,
            env=dict(step.env),
            scratch=str(run.scratch) if run.scratch else None,
            max_usd=run.meter.shared.usd_left,
            timeout_s=agent.timeout_s,
            metered=run.meter.has_limits,
        )
        may_ask = self._conversations.may_ask(request) and not workplace.worker_id
        return CallRecord(
            number=number,
            provider=agent.provider,
            request=attrs.evolve(request, settings={}, may_ask=may_ask),
            node=step.node.id,
            key=ask.key,
            identity=step.key.identity,
            scope=step.key.scope,
            settings_digest=step.key.settings_digest,
            fingerprint=step.key.fingerprint,
            part=step.part,
            worker_id=workplace.worker_id,
            session=None if ask.fork else ask.session,
            messages=messages,
        )

    async def _follow(self, step: Step, record: CallRecord, workplace: Workplace) -> None:
        run, agent = self._run, step.agent
        assert agent is not None
        provider: Provider = run.plan.stand_in or run.app.registry.all(Provider)[agent.provider]
        call = self._call(record, step.title)
        call.launch = workplace.call
        self._conversations.attach(call, step)
        request = call.request(run.app.settings.values)
        if not provider.reports_dollars:
            self._pricer.table.expect_use()
        # A supervisor times what the CLI did, where we could time only when we noticed.
        is_supervised = isinstance(provider, CliProvider)
        try:
            await call.follow(provider, request, agent.timeout_s, math.inf if is_supervised else 0)
        except PauseExpired as error:
            step.log(f"↻ {step.title}: {error}")
            call.died()
        except Exception:
            if not run.stopping:
                raise
            record.move_to("stopped")
            self._store(record)
            raise Halted from None
        finally:
            if call.record.spend.usd or call.record.spend.tokens:
                total = run.meter.budget.spend
                step.log(f"$ spend +{call.record.spend.dollars} (run {total.dollars})")

    def _call(self, record: CallRecord, title: str) -> Call:
        def log(line: str, lane: str) -> None:
            if lane != "remark":
                self._run.log(f"{title}: {line}", record.node, lane)
            elif (remark := f"▦ {record.provider}: {line}") not in self._remarks:
                self._remarks.add(remark)
                self._run.log(remark, record.node)

        call = Call(record, self._pricer, log, self._charge)
        call.usd_left = lambda: self._run.meter.shared.usd_left
        call.alongside = self._run.companions.start_soon
        self._conversations.join(call)
        return call

    def _charge(self, call: Call) -> None:
        run, node = self._run, call.record.node
        rise = run.meter.budget.charge(call.record.number, node, call.record.spend)
        self._store(call.record)
        with run.meter.using_budget_files():
            run.meter.shared.report(call.record)
        if any(rise):
            run.meter.spend_changed(node)
        if run.meter.shared.is_shared:
            run.meter.read()

    def _store(self, record: CallRecord) -> None:
        self._run.calls[record.number] = record
        self._run.writer.call(record)
