"""A run as plain lines."""

from __future__ import annotations

import contextlib

from threadle.actions.frontend import Frontend, Started
from threadle.actions.target import Target
from threadle.cli.output import Output
from threadle.engine.plan import Plan
from threadle.engine.result import RunResult
from threadle.errors import UsageError
from threadle.process.spawning import adopting_orphans
from threadle.store.events import Event, Log, Spend
from threadle.structuring import suggest

_TAGS = {"meta": "·", "stderr": "!"}
_STYLES = {"meta": "dim", "stderr": "yellow", "thinking": "dim", "raw": "dim", "tool": "cyan"}


def tagged(log: Log, prefix: str = "") -> str:
    """Every line carries its lane's tag, so that an agent's text cannot pass for a banner."""
    start = f"{prefix}{_TAGS.get(log.lane, ' ')} "
    return start + log.line.replace("\n", "\n" + start)


def spend_in_calls(spend: Spend) -> str:
    unpriced = f", {spend.unpriced_calls} with no known price" if spend.unpriced_calls else ""
    return f"{spend.dollars} in {spend.calls} call(s){unpriced}"


def _is_copied(target: Target) -> bool:
    """An inline graph is a command's own, such as `handoff`'s: the user never named it."""
    return target.kind not in ("saved", "inline") and not target.in_place


class LogView(Frontend):
    needs_output = False
    needs_text_from: str | None = None

    def __init__(self, log: Output, err: Output) -> None:
        super().__init__()
        self._log = log
        self._err = err
        self._exit = contextlib.ExitStack()

    def __enter__(self) -> None:
        pass

    def __exit__(self, *_: object) -> None:
        self._exit.close()

    def check(self, plan: Plan) -> None:
        ids = [node.id for node in plan.nodes]
        if (wanted := self.needs_text_from) and wanted not in ids:
            raise UsageError(f'--print: there is no node "{wanted}"{suggest(wanted, ids)}')
        has_output = (
            plan.problems or plan.has_steps or any(node.type.is_output for node in plan.nodes)
        )
        if self.needs_output and not wanted and not has_output:
            raise UsageError("--print: the graph has no output node. Name a node: --print NODE")

    def started(self, started: Started) -> None:
        self._started = started
        job, target, plan, resumed = started
        if any(node.costly for node in plan.nodes):
            self._exit.enter_context(adopting_orphans())
        origin = " [imported]" if _is_copied(target) and not resumed else ""
        verb = "resuming" if resumed else "running"
        self.say(f'❯ {verb} "{target.graph.name}" ({job.graph_id}){origin}', "bold")
        self.say(f"· job {job.id}", "dim")
        if plan.stand_in:
            self.say(f"· {plan.stand_in.id}: no agent is called, and nothing is spent", "yellow")

    def listen(self, event: Event) -> None:
        if type(event) is Log:
            self.say(tagged(event), _STYLES.get(event.lane))

    def say(self, text: str, style: str | None = None) -> None:
        # The journal has every line too, so a full disk under the log need not end the run.
        with contextlib.suppress(OSError):
            self._log.line(text, style)

    def interrupted(self) -> None:
        if not self.stop.is_set():
            self.say("■ stopping…", "yellow")
        self.stop.set()

    async def refresh(self) -> None:
        """Runs beside the job, for a view that changes with time."""

    def say_sessions(self, result: RunResult) -> None:
        for node, session in [*result.sessions.items()][: 0 if result.rehearsal else 3]:
            self.say(f"· to open its session {session}: threadle takeover {result.job_id} {node}")

    def say_denials(self, result: RunResult) -> None:
        for node, tool, detail in result.denials:
            self.say(f'· denied: node "{node}" could not use {tool}: {detail}', "yellow")
        if any(denial.is_of_a_tool for denial in result.denials):
            self.say("· to allow a tool, add it to the node's allowedTools, or pass --allow-tool")

    def closing(self, result: RunResult, *, show_outputs: bool) -> None:
        started = self._started
        self.say_denials(result)
        for item in (item for items in result.items.values() for item in items):
            if item.status == "error":
                self.say(tagged(Log(f"✗ {item.label}: {item.reason}")), "yellow")
        if result.spend.calls and not result.rehearsal:
            self.say(f"· spend {spend_in_calls(result.spend)}")
        failed = [node for node, state in result.nodes.items() if state.status == "error"]
        if result.status == "done":
            if failed:
                self.say(
                    f"· went on past {len(failed)} red node(s): {', '.join(failed[:10])}", "yellow"
                )
            self.say(f"✓ done — {len(result.outputs)} output node(s) updated", "green")
        else:
            self._err.line(f"✗ {result.error}", "red")
            self.say_sessions(result)
            self.say(f"· to go on: threadle resume {result.job_id}")
        if stand_in := started.plan.stand_in:
            self.say(f"· {stand_in.id}: saved graphs and their results are untouched")
        elif _is_copied(started.target) and started.plan.options.ephemeral:
            self.say(f"· ephemeral graph {result.graph_id} removed", "dim")
        elif _is_copied(started.target):
            self.say(f"· graph kept as {result.graph_id} — open with: threadle", "dim")
