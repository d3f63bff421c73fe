"""The keys that the format itself has. Those of an agent or a program come from node types."""

from __future__ import annotations

from typing import Any, NamedTuple


class Key(NamedTuple):
    path: str
    """Where a graph's JSON has its value, from the top or from the node."""
    type: Any
    about: str


TOP = {
    "name": Key("name", str, "Its name in the log. The file's name otherwise."),
    "description": Key("description", str, "What it is for."),
    "kind": Key("kind", str, "subgraph, if it is only for use inside other workflows."),
    "budget": Key("settings.spendTripwireUsd", float, "The run stops at this many dollars."),
    "parallel": Key("settings.ply", int, "How many agents and programs may run at once."),
}
OUTPUT = Key("output", str | dict[str, str], "The result: a template, or names with templates.")
SECTIONS = ("defaults", "params", "steps", "wires", "output")

ANY_STEP = {
    "if": Key("flow.if", str, "An expression. The step is skipped unless it is true."),
    "after": Key("flow.after", list[str], "Waits for these steps, and not for all above it."),
    "optional": Key("continueOnError", bool, "The run goes on if the step fails."),
    "retry": Key("retry", int, "How many more attempts follow a failure."),
    "muted": Key("muted", bool, "It does not run."),
    "bypassed": Key("bypassed", bool, "It passes its input on."),
}
INPUT = {"input": Key("flow.input", str, "A template: the text that the node gets.")}
BLOCK = {
    "repeat": Key("flow.repeat", int | str, "Runs the block until it passes, at most N times."),
    "until": Key("flow.until", str, "An expression that must hold too, for the loop to end."),
    "for": Key("flow.for", str, "An expression. The block runs for each element of that list."),
    "as": Key("flow.as", str, "The name of the element. It is item otherwise."),
    "parallel": Key("flow.parallel", int | str, "How many items run side by side."),
}
SUBWORKFLOW = {"with": Key("flow.with", dict[str, str], "The params of the other workflow.")}
INLINE = ("params", "steps", "output")
"""The keys of a sub-workflow that is written out in its step."""
IN_FRAME = {"frame": Key("subOf", str, "The id of the wired frame that it is in.")}
TIMEOUT = "timeoutMs"
"""In the data of a type that has it, and otherwise in `flow`."""
STEP = ANY_STEP | INPUT | BLOCK | SUBWORKFLOW | IN_FRAME


def put(record: dict[str, Any], path: str, value: Any) -> None:
    *outer, last = path.split(".")
    for name in outer:
        record = record.setdefault(name, {})
    record[last] = value


def get(record: Any, path: str) -> Any:
    for name in path.split("."):
        record = record.get(name) if isinstance(record, dict) else None
    return record
