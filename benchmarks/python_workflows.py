"""Durable steps in Python, beside DBOS."""

from __future__ import annotations

import json
from pathlib import Path

from benchmarks.measure import Sample, in_turn, inside, ms, peer, row, threadle

STEPS = 1000
ITEMS = 10_000
SOURCE = """
import resource, sys, time
import threadle

def add_one(number):
    return number + 1

@threadle.workflow
def chain(flow, size: int):
    number, began = 0, time.perf_counter()
    for _ in range(size):
        number = flow.step("add", add_one, number)
    assert number == size
    return time.perf_counter() - began

@threadle.workflow
def wide(flow, size: int):
    numbers = flow.map(lambda number: flow.step("add", add_one, number), range(size))
    assert numbers == list(range(1, size + 1))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (1 << (20 if sys.platform == "darwin" else 10))
"""


def ours(name: str, size: int) -> Sample:
    """Its `stdout` is what the workflow returns."""
    Path("steps.py").write_text(SOURCE)
    taken = threadle("run", f"steps.py:{name}", "--param", f"size={size}", "--json")
    return taken._replace(stdout=json.loads(taken.stdout)["outputs"]["result"])


def against_dbos() -> None:
    taken = in_turn(
        5,
        chain=lambda: inside(ours("chain", STEPS)),
        their_chain=lambda: inside(peer("dbos", STEPS)),
        short=lambda: ours("chain", 2),
        their_short=lambda: peer("dbos", 2),
    )
    for name, work, target in (
        ("chain", f"{STEPS:,} `flow.step` calls in a row, each on disk", 2),
        ("short", "A Python workflow of two steps, whole process", 4),
    ):
        own, theirs = taken[name].seconds, taken[f"their_{name}"].seconds
        figures = f"{ms(own)}; DBOS with WAL {ms(theirs)}: {theirs / own:.1f}x"
        row(work, figures, f"{target}x", theirs / own >= target)


def wide_map() -> None:
    taken = in_turn(3, small=lambda: ours("wide", ITEMS // 10), large=lambda: ours("wide", ITEMS))
    large = taken["large"]
    growth, mib = large.seconds / taken["small"].seconds, large.mib + float(large.stdout)
    figures = f"{ms(large.seconds)}, {growth:.1f}x a tenth of it; {mib:.0f} MiB in both processes"
    row(f"`flow.map` of {ITEMS:,} items", figures, "12x; 200 MiB", growth <= 12 and mib < 200)


def main() -> None:
    against_dbos()
    wide_map()
