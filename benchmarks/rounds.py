"""The cost of a loop's rounds."""

from __future__ import annotations

import functools
import json
from pathlib import Path

from benchmarks.measure import Sample, in_turn, ms, row, threadle

ROUNDS = 100


def repeat(rounds: int, kind: str, data: dict[str, object]) -> dict[str, object]:
    flow = {"repeat": rounds, "until": f"round == {rounds}"}
    step = {"id": "step", "type": kind, "subOf": "loop", "data": data, "flow": {}}
    nodes = [{"id": "loop", "type": "group", "flow": flow}, step]
    return {"name": "Rounds", "nodes": nodes, "edges": [], "output": {"out": "{{ step }}"}}


def until(rounds: int) -> dict[str, object]:
    nodes = [
        {"id": "start", "type": "prompt", "data": {"text": str(rounds)}},
        {"id": "body", "type": "knot", "data": {"strategy": "first"}},
        {"id": "again", "type": "until", "data": {"maxIterations": max(rounds - 1, 1)}},
        {"id": "out", "type": "output"},
    ]
    edges = [
        {"source": "start", "target": "body"},
        {"source": "body", "target": "again"},
        {"source": "again", "sourceHandle": "out:reenter", "target": "body"},
        {"source": "again", "sourceHandle": "out:exhausted", "target": "out"},
    ]
    return {"name": "Rounds", "nodes": nodes, "edges": edges}


LOOPS = {
    "`repeat` round a text": lambda rounds: repeat(rounds, "prompt", {"text": "{{ round }}"}),
    "`repeat` round a program": lambda rounds: repeat(
        rounds, "command", {"argv": ["echo", "{{ round }}"]}
    ),
    "`until`": until,
}


def run_loop(name: str, rounds: int) -> functools.partial[Sample]:
    (path := Path(f"loop-{rounds}.json")).write_text(json.dumps(LOOPS[name](rounds)))
    return functools.partial(
        threadle, "run", path, "--ephemeral", "--json", outputs={"out": str(rounds)}
    )


def main() -> None:
    for name in LOOPS:
        taken = in_turn(3, few=run_loop(name, ROUNDS), many=run_loop(name, ROUNDS * 10))
        few, many = taken["few"].seconds, taken["many"].seconds
        figures = f"{ms(many)}; {ROUNDS} rounds {ms(few)}: {many / few:.1f}x"
        row(f"{ROUNDS * 10:,} rounds of {name}, whole process", figures, "12x", many <= few * 12)
