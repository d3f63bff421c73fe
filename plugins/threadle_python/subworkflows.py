"""Runs a workflow file for `flow.workflow`, as a block of the same run."""

from __future__ import annotations

from pathlib import Path
from typing import Any, cast

from threadle import Refused, RunOption, Step, StepError, Value
from threadle.actions.extensions import CatalogEntry
from threadle.actions.formats import located, split_entry
from threadle.actions.target import Target
from threadle.actions.targets import linked, target_as_written
from threadle.agents.on_demand import choose_agents
from threadle.engine.attachment_kind import AttachmentKind
from threadle.engine.blocks import run_steps
from threadle.engine.carried import Carried
from threadle.engine.digests import Digester
from threadle.engine.durable import NotRun
from threadle.engine.plan import Plan
from threadle.engine.preflight import Preflight
from threadle.engine.run import Run
from threadle.graph.attachments import attachments_of
from threadle.graph.model import graph_from
from threadle.sdk.flows.link import Message
from threadle.store.events import StepAdded
from threadle_python.planning import Planner

MAX_DEPTH = 16


class _RunOfPlan:
    """The job's run, as the nodes of another plan are to see it."""

    def __init__(self, run: Run, plan: Plan, owner: str) -> None:
        vars(self).update(_run=run, plan=plan, digester=Digester(plan.params, owner))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._run, name)

    def __setattr__(self, name: str, value: object) -> None:
        setattr(self._run, name, value)


class SubWorkflow:
    def __init__(self, host: Step, planner: Planner, node: str, message: Message) -> None:
        """Raises `Refused`."""
        if node.count(".workflow-") > MAX_DEPTH:
            raise Refused(f"workflows call each other over {MAX_DEPTH} deep. Does one call itself?")
        self._host = host
        self._node = node
        self._given: list[dict[str, Any]] = message["attachments"]
        request, caller = message["request"], Path(message["source"].rpartition(":")[0])
        target = self._calling(request["workflow"], caller.parent, list(request["params"]))
        self._plan = plan = self._planned(target, list(request["params"].values()))
        if problems := [
            *located(target.graph.source, plan.problems),
            *planner.untrusted(plan.actions),
        ]:
            raise Refused(*problems)
        planner.warn(plan.warnings)

    async def run(self) -> tuple[Message, Value]:
        host, plan = self._host, self._plan
        for node in plan.nodes:
            # As in a parallel item, a failure is for the caller to deal with.
            node.script.in_parallel = True
            parent, title = (node.frame.id, node.title) if node.frame else (self._node, "steps")
            title = title.removeprefix(f"{self._node}/called/")
            host.run.emit(StepAdded(node.id, node.type.id, title, parent, costly=node.costly))
        start, kinds = Carried(), host.app.registry.all(AttachmentKind)
        for attachments in self._given:
            start = start.after(self._node, attachments, None, kinds)
        run = cast(Run, _RunOfPlan(host.run, plan, host.key.settings_digest))
        result, _ = await run_steps(run, start)
        if result.status == "unknown":
            raise NotRun
        if result.failure:
            raise StepError(str(result.failure))
        value = result.value or Value("")
        attachments = attachments_of(result.carried.inputs())
        reply = {"ok": True, "text": value.text or "", "attachments": attachments}
        return {**reply, "value": result.data}, value

    def _calling(self, name: str, folder: Path, params: list[str]) -> Target:
        """A graph whose one step calls the workflow, and takes its params as they are."""
        app, directory = self._host.app, self._host.options.directory
        is_beside = split_entry(app, str(folder / name))[0].is_file()
        called = target_as_written(app, str(folder / name) if is_beside else name, directory)
        bundled = app.registry.all(CatalogEntry).get(called.ref)
        file = bundled.path if called.kind == "bundled" and bundled else called.file
        entry = f":{called.entry}" if called.entry else ""
        link = {"graphFile": file.name + entry} if file else {"graphId": called.ref}
        given = {name: f"{{{{ params.p{number} }}}}" for number, name in enumerate(params)}
        document = {
            "name": self._host.run.plan.graph.name,
            "params": [{"name": f"p{number}"} for number in range(len(params))],
            "nodes": [
                {"id": f"{self._node}/called", "originId": "called", "type": "group", "data": link}
                | {"flow": {"with": given}}
            ],
            "edges": [],
        }
        caller = (file.parent if file else folder) / self._node
        return linked(app, Target("file", str(caller), graph_from(document)), directory)

    def _planned(self, target: Target, values: list[str]) -> Plan:
        host, launcher = self._host, self._host.run.plan.launcher
        known = host.app.registry.all(RunOption)
        options = host.options._replace(
            params={f"p{number}": value for number, value in enumerate(values)},
            from_nodes=(),
            only_nodes=(),
            # The run has its connection to other machines already.
            extra={name: on for name, on in host.options.extra.items() if not known[name].site},
        )

        def choose(preflight: Preflight) -> None:
            preflight.launcher = launcher
            choose_agents(preflight)

        preflight = Preflight(host.app, target.graph, options, resumed=True)
        plan = preflight.plan(lambda node: True, None, {}, choose)
        return plan._replace(
            launcher=launcher, options=host.options, stand_in=host.run.plan.stand_in
        )
