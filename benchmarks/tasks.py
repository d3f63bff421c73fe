"""A backlog in a large repository, against the time that its agents need."""

from __future__ import annotations

import json
from pathlib import Path

from benchmarks.agents import bare, repository
from benchmarks.measure import in_turn, row, sample

TASKS = 20
AT_ONCE = 4
WORK_S = 2


def main() -> None:
    repository(20_000)
    for key, value in (("user.name", "Benchmark"), ("user.email", "benchmark@localhost")):
        sample(["git", "config", key, value])
    lines = (f"Add {n} [[shell:sleep {WORK_S}; touch new-{n}]]\n" for n in range(TASKS))
    (backlog := Path("../backlog.txt")).write_text("".join(lines))
    call = in_turn(5, call=lambda: bare("claude-code", 1))["call"].seconds
    flags = ("--parallel", str(AT_ONCE), "--provider", "claude-code", "--json")
    taken = sample(["threadle", "do", "--from", str(backlog), *flags])
    assert [task["status"] for task in json.loads(taken.stdout)["tasks"]] == ["done"] * TASKS
    least = TASKS / AT_ONCE * (WORK_S + call)
    ratio = taken.seconds / least
    figures = f"{taken.seconds:.1f} s; the agents' critical path {least:.1f} s ({ratio:.1f}x)"
    work = f"`do` of {TASKS} tasks of {WORK_S} s, {AT_ONCE} at once, 20,000 files"
    row(work, figures, "at most 1.5x", ratio <= 1.5)
