"""How long an answer or a message takes from another process to Claude Code, which then says so."""

from __future__ import annotations

import functools
import random
import statistics
import subprocess
import threading
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.measure import ms, row
from benchmarks.shapes import Builder
from threadle import Answer, App
from threadle.actions.local_jobs_client import LocalJobsClient


def seconds_until(printed: bytes, stdout: Path, send: Callable[[], object]) -> float:
    # So that it falls anywhere between two of the runner's looks.
    time.sleep(random.uniform(0.05, 0.1))
    with stdout.open("rb") as file:
        file.seek(0, 2)
        sender, began, news = threading.Thread(target=send), time.perf_counter(), b""
        sender.start()
        while printed not in (news := news + file.read()):
            time.sleep(0.001)
        taken = time.perf_counter() - began
        sender.join()
    return taken


def main(rounds: int = 40) -> None:
    graph = Builder(" ".join(f"[[shell:touch {number}]]" for number in range(rounds)))
    data = {"ref": {"provider": "claude-code"}, "model": "claude-opus-4-6"}
    path = graph.save(Path("../asking.json"), graph.add("agent-def", graph.source, **data))
    client = LocalJobsClient(app := App())
    taken: dict[str, list[float]] = {"A message": [], "An answer": []}
    with subprocess.Popen(["threadle", "run", path, "--ask"], stdout=subprocess.DEVNULL) as runner:

        def waiting() -> tuple[str, str, Path]:
            while not (jobs := [job for job in client.jobs("unfinished") if job["gates"]]):
                if runner.poll() is not None:
                    raise SystemExit("the run ended before its agent asked")
                time.sleep(0.02)
            job = jobs[0]["id"]
            return job, jobs[0]["gates"][0]["key"], app.home / "runs" / job / "call-1/stdout"

        try:
            for _ in range(rounds - 1):
                job, gate, stdout = waiting()
                deny = functools.partial(client.answer, job, gate, Answer(False))
                taken["An answer"].append(seconds_until(b'"tool_result"', stdout, deny))
            job, _, stdout = waiting()
            for _ in range(rounds):
                steer = functools.partial(client.steer, job, None, "go on")
                taken["A message"].append(seconds_until(b'"queued"', stdout, steer))
        finally:
            runner.terminate()
    for what, times in taken.items():
        p95 = statistics.quantiles(times, n=20, method="inclusive")[-1]
        figures = f"p50 {ms(statistics.median(times))}, p95 {ms(p95)}"
        row(f"{what} reaches Claude Code", figures, "p95 100 ms", p95 < 0.1)
