"""How a run ended."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from threadle.errors import ThreadleError
from threadle.store.calls import CallRecord
from threadle.store.events import ItemState, JobStatus, NodeState, Spend
from threadle.store.job_state import UNFINISHED as UNFINISHED


class Denial(NamedTuple):
    node: str
    tool: str
    detail: str

    @property
    def is_of_a_tool(self) -> bool:
        """Otherwise a sandbox has refused it, and `detail` says what would allow it."""
        return self.tool not in ("host", "path")


class RunResult(NamedTuple):
    job_id: str
    graph_id: str
    status: JobStatus
    error: str | None
    nodes: dict[str, NodeState]
    spend: Spend
    denials: list[Denial]
    """Tools that agents were refused, and the hosts and paths that a sandbox has refused."""
    rehearsal: bool = False
    """A dry run or a replay: no agent was called."""
    items: Mapping[str, list[ItemState]] = {}
    """By for-each frame."""
    workflow_output: Mapping[str, str] = {}
    """What the `output` of a graph with steps gave. Read it through `outputs`."""
    sessions: Mapping[str, str] = {}
    """By node whose agent did not finish: that session, as `PROVIDER:ID`."""

    @property
    def outputs(self) -> dict[str, str]:
        """The text of each output node that got one, and those of the workflow's `output`."""
        of_nodes = {
            node: state.value.text or ""
            for node, state in self.nodes.items()
            if state.is_output and state.value and state.value.has_text
        }
        return {**of_nodes, **self.workflow_output}

    def to_json(self) -> dict[str, Any]:
        return {
            "jobId": self.job_id,
            "graphId": self.graph_id,
            "status": self.status,
            "error": self.error,
            "outputs": self.outputs,
            "nodes": {node: _public(state) for node, state in self.nodes.items()},
            **({"sessions": dict(self.sessions)} if self.sessions else {}),
            "items": {
                frame: [{"label": item.label, **_status(item)} for item in items]
                for frame, items in self.items.items()
            },
            "spend": self.spend.public(),
            "denials": [denial._asdict() for denial in self.denials],
            "rehearsal": self.rehearsal,
        }

    def __repr__(self) -> str:
        return f"<RunResult {self.job_id} {self.status}, outputs from {list(self.outputs)}>"


class RunFailed(ThreadleError):
    def __init__(self, result: RunResult) -> None:
        super().__init__(result.error)
        self.result = result


def all_nodes(ids: Iterable[str], states: Mapping[str, NodeState]) -> dict[str, NodeState]:
    return {node: states.get(node) or NodeState(node, "idle", "not reached") for node in ids}


def denials_of(calls: Iterable[CallRecord], stored: Mapping[str, Any]) -> list[Denial]:
    """`stored` has the journal's records of the kind `denial`."""
    found = (
        Denial(call.node, denied.tool, denied.detail) for call in calls for denied in call.denials
    )
    return list(dict.fromkeys([*found, *(Denial(**each) for each in stored.values())]))


def unfinished_sessions(calls: Iterable[CallRecord]) -> dict[str, str]:
    latest = {call.identity: call for call in calls}.values()
    return {c.node: f"{c.provider}:{c.session}" for c in latest if c.session and c.state != "done"}


def _public(state: NodeState) -> dict[str, Any]:
    return {**_status(state), "attempts": state.attempts, "reused": state.reused}


def _status(state: NodeState | ItemState) -> dict[str, str]:
    why = {"error" if state.status == "error" else "reason": state.reason} if state.reason else {}
    return {"status": state.status, **why}
