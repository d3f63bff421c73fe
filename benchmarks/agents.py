"""What threadle adds to an agent call, and what resume and reuse cost. Real CLIs, mock model."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import time
from pathlib import Path

from benchmarks.acp import bare_call
from benchmarks.measure import Sample, in_turn, ms, row, sample, threadle
from benchmarks.shapes import Builder
from threadle import AgentRequest, App, CliProvider
from threadle.testing.real_clis import PROGRAMS
from threadle_acp.provider import AcpProvider

CALLS = 5


def repository(files: int) -> None:
    """Makes it the current directory."""
    root = Path(f"../repository-{files}").resolve()
    for number in range(files):
        (path := root / f"folder-{number // 100}/file-{number}.txt").parent.mkdir(
            parents=True, exist_ok=True
        )
        path.write_text(f"{number}\n")
    os.chdir(root)
    time.sleep(1.1)  # Git keeps reading files that are no older than its index.
    who = ["-c", "user.name=bench", "-c", "user.email=bench@localhost", "-c", "gc.auto=0"]
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "files"]):
        subprocess.run(["git", *who, *command], check=True)


def agent_chain(provider: str, calls: int) -> Path:
    graph = Builder()
    last = graph.source
    for _ in range(calls):
        last = graph.agent(last, provider)
    return graph.save(Path(f"../{provider}-{calls}.json"), last)


def bare(provider: str, calls: int) -> Sample:
    """The CLI alone, with the very arguments that threadle gives it."""
    cli, seconds = App().registry.providers[provider], 0.0
    assert isinstance(cli, CliProvider)
    for _ in range(calls):
        request = AgentRequest(
            prompt="hello",
            directory=str(Path.cwd()),
            folder="",
            job_id="",
            started=0,
            access="edit",
        )
        if isinstance(cli, AcpProvider):
            seconds += bare_call(cli, request)
            continue
        launch = cli.launch(request)
        seconds += sample([cli.program(), *launch.args], launch.stdin, env=launch.env).seconds
    return Sample(seconds, 0, "")


def call_overhead(provider: str, calls: int, rounds: int) -> None:
    none, some = agent_chain(provider, 0), agent_chain(provider, calls)
    taken = in_turn(
        rounds,
        none=lambda: threadle("run", none, "--ephemeral"),
        ours=lambda: threadle("run", some, "--ephemeral"),
        bare=lambda: bare(provider, calls),
    )
    more = (taken["ours"].seconds - taken["none"].seconds - taken["bare"].seconds) / calls
    figures = f"{ms(more)} more for each; bare {ms(taken['bare'].seconds / calls)}"
    row(f"{calls} call(s) of {provider}", figures, "30 ms", more < 0.03)


def against_hello(work: str, case: Sample, hello: Sample) -> None:
    ratio = case.seconds / hello.seconds
    row(work, f"{ms(case.seconds)}: {ratio:.1f}x `run hello-wire`", "2x", ratio <= 2)


def resume() -> None:
    def resumed() -> Sample:
        graph = Builder()
        last = graph.source
        for number in range(997):
            last = graph.add("delay", last, ms=0) if number % 2 else graph.convert(last)
        last = graph.add("data", last, valueType="int")
        path = graph.save(Path("../resumed.json"), last)
        job = json.loads(threadle("run", path, "--json", expect=1).stdout)["jobId"]
        path.write_text(path.read_text().replace('"int"', '"text"'))
        return threadle("resume", job, "--json", outputs={"out": "hello"})

    taken = in_turn(7, resumed=resumed, hello=lambda: threadle("run", "hello-wire"))
    against_hello("Resume 1,000 nodes, one left", taken["resumed"], taken["hello"])


def reuse() -> None:
    repository(20_000)
    threadle("run", path := agent_chain("claude-code", 3))
    taken = in_turn(
        9,
        reused=lambda: threadle("run", path, "--reuse", "--json", "--max-calls", "0"),
        hello=lambda: threadle("run", "hello-wire"),
    )
    against_hello("Fully reused run, 20,000 files", taken["reused"], taken["hello"])


def journal_growth() -> None:
    def journal_bytes(chars: int) -> int:
        graph = Builder("x" * chars)
        last = graph.source
        for _ in range(50):
            last = graph.convert(graph.add("prompt-convert", last, template="{{input}}."))
        os.environ["THREADLE_CONFIG_DIR"] = str(home := Path(f"../home-{chars}").resolve())
        threadle("run", graph.save(Path("../growth.json"), last), "--ephemeral")
        return (home / "journal.db").stat().st_size

    before = os.environ["THREADLE_CONFIG_DIR"]
    small, large = journal_bytes(100_000) / 5.1e6, journal_bytes(1_000_000) / 51e6
    os.environ["THREADLE_CONFIG_DIR"] = before
    figures = f"{small:.2f}x the distinct text at 5 MB, {large:.2f}x at 51 MB"
    row("Journal size", figures, "linear", large <= small * 1.2)


def main() -> None:
    repository(100)
    for provider, program in PROGRAMS.items():
        if not shutil.which(program):
            raise SystemExit(f"{program} is missing: run scripts/install-agent-clis")
        slow = provider in ("opencode", "gemini")
        for calls in (1,) if slow else (1, CALLS):
            call_overhead(provider, calls, 9 if slow or calls > 1 else 21)
    resume()
    journal_growth()
    reuse()
