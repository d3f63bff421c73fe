"""Ends and fetches the calls that a crashed job has left on other machines."""

from __future__ import annotations

import trio

from threadle.agents.on_demand import choose_agents, make_agents
from threadle.app import App
from threadle.engine.options import RunOptions
from threadle.engine.plan import Plan
from threadle.engine.preflight import Preflight
from threadle.engine.run import Run
from threadle.graph.model import parse_graph
from threadle.store.calls import CallRecord
from threadle.store.journal.jobs import Job, Journal
from threadle.store.journal.writer import JobWriter


async def collect_remote_calls(
    app: App, journal: Journal, writer: JobWriter, job: Job
) -> dict[int, CallRecord]:
    """Fetch the ends of remote calls, as a resume begins by doing; only for the job's owner.
    Returns all of the job's calls."""
    await writer.flush()
    start = journal.record(job.id, "start")

    def plan() -> Plan:
        graph, options = parse_graph(start["graph"], job.id), RunOptions(**start["options"])
        return Preflight(app, graph, options, True).plan(lambda node: True, None, {}, choose_agents)

    run = Run(
        app,
        await trio.to_thread.run_sync(plan),
        journal,
        writer,
        job,
        lambda event: None,
        make_agents,
    )
    async with trio.open_nursery() as run.companions:
        await run.agents.collect_disconnected()
        # A machine forgets what it has kept once we take our leave.
        await writer.flush()
        run.companions.cancel_scope.cancel()
    return run.calls
