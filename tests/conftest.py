import json
import os
import subprocess
import sys
from typing import NamedTuple

import pytest
import trio
import trio.testing

import threadle
from tests.graphs import Flow

pytest_plugins = ["threadle.testing", "tests.agent_fixtures"]

THREADLE = [sys.executable, "-m", "threadle"]
AGENT_VARIABLES = ("ANTHROPIC", "CLAUDE", "CODEX", "CURSOR", "OPENAI", "OPENCODE", "XDG_")
# `scripts/test --quick` leaves these out, and whatever else is marked `slow`.
SLOW_FOLDERS = {
    *("authors", "canvas", "cluster", "custom_nodes", "examples", "fuzz", "git", "install"),
    *("mcp_plugin", "stored", "triggers", "web", "forge"),
}
SLOW_FIXTURES = {"cli", "real_cli", "serve"}


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"CI allows no skip: {report.longrepr}"
    return report


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent.name in SLOW_FOLDERS or SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker("slow")


@pytest.fixture(autouse=True)
def project(threadle_home, tmp_path_factory, monkeypatch):
    """Every test works in an empty directory, with a scratch home and no agent CLI on PATH."""
    root = tmp_path_factory.mktemp("scratch")
    for name in ("home", "project"):
        (root / name).mkdir()
    for name in [name for name in os.environ if name.startswith(AGENT_VARIABLES)]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(root / "home"))
    monkeypatch.setenv("PATH", os.defpath)
    monkeypatch.chdir(root / "project")
    return root / "project"


@pytest.fixture
def flow():
    return Flow()


@pytest.fixture
def run(threadle_app):
    """Runs a `Flow` or a target in this process, with `scripted` as its agent; failures return."""

    def run(target, **arguments):
        target = target.document if isinstance(target, Flow) else target
        return threadle.run(target, **{"app": threadle_app, "check": False, **arguments})

    return run


@pytest.fixture
def timed_run(threadle_app):
    """`run` on a virtual clock, on which waiting takes no time."""

    def run(flow, **arguments):
        arguments = {"app": threadle_app, "check": False, **arguments}
        clock = trio.testing.MockClock(autojump_threshold=0.002)
        return trio.run(lambda: threadle.run_async(flow.document, **arguments), clock=clock)

    return run


class Heard(list):
    """Pass it as `on_event`."""

    def __call__(self, event):
        self.append(event)

    @property
    def lines(self):
        return [event.line for event in self if isinstance(event, threadle.Log)]


@pytest.fixture
def heard():
    return Heard()


class Ran(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class Cli:
    """The real command, in a process of its own."""

    def __init__(self):
        self.started = []

    def __call__(self, *args, stdin="", timeout=120, **popen):
        argv = [*THREADLE, *map(str, args)]
        done = subprocess.run(
            argv, input=stdin, capture_output=True, encoding="utf-8", timeout=timeout, **popen
        )
        assert "Traceback" not in done.stderr, done.stderr
        return Ran(done.returncode, done.stdout, done.stderr)

    def start(self, *args, **popen):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        argv = [*THREADLE, *map(str, args)]
        self.started.append(subprocess.Popen(argv, encoding="utf-8", **{**pipes, **popen}))
        return self.started[-1]


@pytest.fixture
def cli():
    yield (cli := Cli())
    for process in cli.started:
        with process:
            process.terminate()
