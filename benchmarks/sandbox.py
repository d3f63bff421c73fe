"""What confinement adds to a step, against a plain worktree and against `srt`."""

from __future__ import annotations

import shutil
import sys
from functools import partial
from pathlib import Path

from benchmarks.measure import Sample, in_turn, ms, row, sample
from threadle import run

ROUNDS = 9
STEPS = 10
SUITE = ("test.test_json", "test.test_pathlib", "test.test_csv", "test.test_tempfile")
"""Some of Python's own tests, which work with files and start processes."""
_NAME = ("-c", "user.name=Benchmark", "-c", "user.email=benchmark@localhost")


def _step(isolation: str, argv: list[str], steps: int) -> Sample:
    """The mean of a chain's steps but the first, which makes the worktree."""
    nodes = [
        {"id": f"n{n}", "type": "command", "data": {"argv": each, "isolation": isolation}}
        for n, each in enumerate([["true"], *[argv] * steps])
    ]
    edges = [{"source": f"n{n}", "target": f"n{n + 1}"} for n in range(steps)]
    result = run({"name": "Chain", "nodes": nodes, "edges": edges})
    took_ms = sum(result.nodes[f"n{n + 1}"].duration_ms for n in range(steps))
    return Sample(took_ms / steps / 1000, 0, "")


def _both(rounds: int, argv: list[str], steps: int) -> tuple[float, float]:
    ways = {name: partial(_step, name, argv, steps) for name in ("worktree", "sandbox")}
    plain, confined = in_turn(rounds, **ways).values()
    return plain.seconds, confined.seconds


def main() -> None:
    Path("a.txt").write_text("a\n")
    for words in ("init -q", "add -A", "commit -qm first"):
        sample(["git", *_NAME, *words.split()])
    plain, confined = _both(ROUNDS, ["true"], STEPS)
    figures = f"{ms(confined - plain)} more than in a worktree ({ms(plain)})"
    row("A step that runs `true` in a sandbox", figures, "under 50 ms", confined - plain < 0.05)
    if srt := shutil.which("srt"):
        theirs = in_turn(ROUNDS, srt=lambda: sample([srt, "true"]))["srt"].seconds
        figures = f"{ms(confined)}; `srt true` {ms(theirs)} ({theirs / confined:.1f}x)"
        row("That whole step, against `srt`", figures, "at least 2x", theirs >= 2 * confined)
    plain, confined = _both(3, [sys.executable, "-m", "unittest", *SUITE], 1)
    figures = f"{ms(confined)}; in a worktree {ms(plain)} ({confined / plain:.2f}x)"
    row(
        "Part of Python's test suite in a sandbox", figures, "at most 1.1x", confined <= 1.1 * plain
    )
