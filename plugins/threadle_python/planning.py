"""Checks what the code asks for, as preflight checks a graph."""

from __future__ import annotations

import shlex
from collections.abc import Iterable
from typing import Any

from threadle import NodeType, Refused, Step, Value
from threadle.actions.agent_clis import outdated_clis
from threadle.actions.trust import is_trusted
from threadle.agents.on_demand import choose_agents
from threadle.engine.plan import Action, PlannedNode
from threadle.engine.preflight import Preflight
from threadle.graph.durations import seconds_in
from threadle.graph.model import Node
from threadle.sdk.flows.link import Message
from threadle.sdk.short_forms import COMMON, Form, short_forms
from threadle.structuring import NoConfig, structure, suggest, unknown_name


async def _keep_files(config: NoConfig, step: Step) -> Value:
    return Value("")


_WORKTREE = NodeType(
    "worktree", "Stores the files that a worktree starts from.", NoConfig, _keep_files
)
_NO_EDIT = ("label", "timeoutMs")


class Asked:
    """One request, as a node. Raises `Refused`."""

    def __init__(self, planner: Planner, request: Message) -> None:
        self.kind: str = request.get("form") or "node"
        self.name: str = request.get("form") or "worktree"
        self.text: str | None = request.get("input")
        self.data: dict[str, Any] = {"isolation": "worktree", "edits": False}
        self.retry = request.get("retry", 0)
        self.shown = self.text or ""
        self._form: Form | None = None
        timeout = (request.get("keys") or request.get("data") or {}).pop("timeout", None)
        if "worktree" in request:
            self.kind, self.type = "worktree", _WORKTREE
        elif "form" in request:
            self._from_form(planner, request["keys"])
        else:
            self._from_type(planner, request["type"], request["data"])
        if timeout is not None:
            self._limit_time(planner, timeout)
        self.title = str(self.data.get("label") or self._own_title())

    @property
    def facts(self) -> list[object]:
        """All that bears on its result."""
        ignored = (*_NO_EDIT, "fallback") if self.kind == "agent" else _NO_EDIT
        data = {key: value for key, value in self.data.items() if key not in ignored}
        return [self.type.id, data, self.text]

    def in_its_words(self, problem: str) -> str:
        """A problem with the node's data, told by the keyword that the code has used."""
        path, colon, why = problem.partition(": ")
        if path.startswith("data."):
            path = self._form.step_path(path) if self._form else path.removeprefix("data.")
        return (path + colon + why).replace("Use `shell` in place of `run`", "Use `flow.shell`")

    def _from_form(self, planner: Planner, keys: Message) -> None:
        if (form := planner.forms.get(self.kind)) is None:
            raise Refused(f'no plugin has the step "{self.kind}".{planner.disabled_hint}')
        self._form, self.type, self.data = form, form.node_type, form.to_data(keys)
        subject = keys[self.kind]
        self.shown = shlex.join(subject) if isinstance(subject, list) else str(subject)
        if self.kind == "apply":
            # The code holds on to its worktrees by itself.
            self.shown, self.data["keepWorktree"] = subject.get("branch", ""), False
        elif self.kind in ("run", "shell"):
            self.data.setdefault("stdin", False)
            # The one marker that a command fills in by itself thus stays as it is.
            self.text = "{{input}}"

    def _from_type(self, planner: Planner, name: str, data: Message) -> None:
        types = planner.types
        self.name = name
        if name not in types and (by_name := planner.forms.get("uses")):
            common = {key: data.pop(key) for key in COMMON if key in data}
            name, data = (
                by_name.node_type.id,
                by_name.to_data({"uses": name, "with": data} | common),
            )
        if name not in types or not types[name].run or types[name].dynamic:
            advice = "For another workflow, use `flow.workflow`."
            raise Refused(unknown_name(f'"{name}" is no node type to run', name, types, advice))
        self.type, self.data = types[name], data
        known = self.type.data_keys(planner.registry)
        if unknown := [key for key in data if key not in (*known, *COMMON)]:
            raise Refused(f'"{name}" has no key "{unknown[0]}"{suggest(unknown[0], known)}')

    def _limit_time(self, planner: Planner, timeout: object) -> None:
        if "timeoutMs" not in self.type.data_keys(planner.registry):
            raise Refused(f'a node of type "{self.type.id}" takes no timeout')
        try:
            self.data["timeoutMs"] = max(1, round(seconds_in(timeout) * 1000))
        except ValueError as error:
            raise Refused(f"timeout {error}") from None

    def _own_title(self) -> str:
        if self.kind == "run" and self.shown.split():
            return self.shown.split()[0]
        return self.name


class _OneNode(Preflight):
    def check(self, node: PlannedNode) -> list[str]:
        """Returns its problems."""
        self._prepare(node)
        if self.agents:
            choose_agents(self)
        try:
            for _, check in self.param_checks:
                check(str)
        except Refused as refusal:
            return [*self._blocked, *refusal.problems]
        return [*self._blocked]


class Planner:
    def __init__(self, host: Step) -> None:
        self.registry = host.app.registry
        self.types = self.registry.all(NodeType)
        self.forms = short_forms(self.registry)
        self.disabled_hint = self.registry.disabled_hint
        self._host = host
        self._shared: dict[object, Any] = {}
        self._warned: set[str] = set()
        self._outdated: dict[str, list[str]] = {}

    async def plan(self, asked: Asked, node_id: str, title: str) -> tuple[PlannedNode, list[str]]:
        """The node, and the reasons not to run it."""
        host, plan = self._host, self._host.run.plan
        record = {"id": node_id, "type": asked.type.id, "retry": asked.retry}
        node = structure({**record, "data": {**asked.data, "label": title}}, Node)
        planned = PlannedNode(node, asked.type._replace(title=lambda config: title))
        planned.has_own_input = asked.kind != "node" or asked.text is not None
        if asked.type is _WORKTREE:
            planned.config, planned.costly = NoConfig(), True
            return planned, []
        # As on a resume: a branch that exists may be one that this job has made.
        preflight = _OneNode(host.app, plan.graph, plan.options, resumed=True)
        preflight.is_rehearsal, preflight.launcher = host.is_rehearsal, plan.launcher
        preflight.shared = self._shared
        problems = [*preflight.check(planned), *self.untrusted(preflight.actions)]
        self.warn(preflight.warnings)
        if planned.agent and not problems:
            if (provider := planned.agent.provider) not in self._outdated:
                found = await outdated_clis(host.app, plan._replace(nodes=[planned]))
                self._outdated[provider] = list(found)
            problems = self._outdated[provider]
        return planned, problems

    def untrusted(self, actions: Iterable[Action]) -> list[str]:
        code = [each.untrusted for each in actions if each.untrusted and not self._host.is_inert]
        return [
            f"{each.why}, and you have not confirmed it. Run it once in a graph, and agree there."
            for each in code
            if not is_trusted(self._host.app, each)
        ]

    def warn(self, warnings: Iterable[str]) -> None:
        for warning in warnings:
            if warning not in self._warned:
                self._warned.add(warning)
                self._host.log(f"⚠ {warning}")
