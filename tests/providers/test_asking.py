"""Permissions and messages from end to end: the command, a server and the real CLIs."""

import json
import threading
from pathlib import Path

import pytest

from tests.cli.test_terminal import terminal  # noqa: F401 (a fixture)
from tests.graphs import wait_for
from tests.providers.test_two_way import PROVIDERS, asking_to_run
from tests.web.conftest import serve  # noqa: F401 (a fixture)
from threadle.process.file_backed import FileBackedProcess
from threadle.process.tree import has_processes
from threadle.testing.mock_model import Reply

COMMAND = "echo once >> effects"


@pytest.fixture(autouse=True)
def nothing_is_left(cli, threadle_home):
    yield
    for job in threadle_home.glob("runs/job_*"):
        if has_processes(job.name):
            cli("stop", job.name)


@pytest.fixture
def workflow(flow, real_cli):
    def make(provider, prompt=None, **data):
        prompt = prompt or asking_to_run(provider, COMMAND)
        model = real_cli(provider).model
        flow.prompt("p", prompt).agent("a", "p", provider=provider, model=model, **data)
        return flow.output("out", "a")

    return make


def waiting_job(cli):
    return wait_for(lambda: [job for job in cli("jobs", "--json").json if job["gates"]])[0]


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_request_outlives_a_killed_runner(cli, workflow, mock_model, threadle_home, provider):
    graph = workflow(provider, access="edit" if provider == "opencode" else None).save()
    runner = cli.start("run", graph, "--ask")
    job = waiting_job(cli)["id"]
    runner.kill()
    runner.wait()
    wait_for(lambda: FileBackedProcess(threadle_home / "runs" / job / "call-1").is_paused)
    assert COMMAND in cli("status").out
    assert "the answer is kept" in cli("approve", job).out
    result = cli("resume", job, "--json").json
    assert (result["status"], result["denials"], result["spend"]["calls"]) == ("done", [], 1)
    assert (Path("effects").read_text(), len(mock_model.requests)) == ("once\n", 2)
    cli("record", job, "tape")
    assert cli("run", graph, "--replay", "tape", "--json").json["outputs"] == result["outputs"]


@pytest.mark.parametrize("provider", ["claude-code", "codex", "opencode"])
def test_an_unattended_run_can_be_steered(cli, workflow, mock_model, threadle_home, provider):
    """Claude Code takes the message as it is. The others are interrupted in a response."""

    def script(request):
        if "use tabs" in json.dumps(request.body):
            return "with tabs"
        if request.tool_results:
            sent.wait(60)
            return Reply("with spaces", ending="whole" if provider == "claude-code" else "hang")
        return None

    mock_model.script, sent = script, threading.Event()
    runner = cli.start(
        "run", workflow(provider, "[[shell:git status]]", access="read").save(), "--json"
    )
    wait_for(lambda: len(mock_model.requests) == 2)
    job = next(threadle_home.glob("runs/job_*")).name
    assert cli("steer", job, "--text", "use tabs").out == f"✉ sent to a of {job}\n"
    sent.set()
    out, log = runner.communicate(timeout=120)
    assert json.loads(out)["outputs"]["out"].endswith("with tabs"), log
    assert (len(mock_model.requests), "✉ to a: use tabs" in log) == (3, True)
    assert (
        len(mock_model.requests[2].body.get("messages") or mock_model.requests[2].body["input"]) > 2
    )


def test_a_terminal_asks(terminal, workflow, mock_model):  # noqa: F811
    prompt = f"[[write:a.txt]] [[write:b.txt]] [[shell:{COMMAND}]]"
    screen, question = terminal(workflow("claude-code", prompt).save()), "or [d]eny? "
    screen.expect("+written by the mock model")
    screen.expect("it would allow edits to the project's files")
    screen.expect(question, then="j\n")
    screen.expect(COMMAND)
    screen.expect(question, then="d\n")
    screen.expect("(Enter to skip)? ", then="no side effects\n")
    assert screen.exit_code() == 0
    assert [Path(name).exists() for name in ("a.txt", "b.txt", "effects")] == [True, True, False]
    assert "no side effects" in mock_model.requests[-1].tool_results[-1]


def test_a_server_asks_only_while_a_canvas_is_open(serve, cli, workflow, mock_model):  # noqa: F811
    flow = workflow("claude-code")
    server = serve()
    assert "denied" in server.when(server.start(flow), "failed")["error"]
    with server.listening():
        job = server.start(flow)
        gate = server.gate(job)
        assert (gate["permission"], gate["fromAgent"]) == (f"Bash: {COMMAND}", True)
        server(f"POST jobs/{job}/gates/{gate['key']}", {"approved": True, "text": "ls"}, expect=400)
        assert cli("steer", job, "--text", "be brief", "--port", server.port).code == 0
        assert cli("approve", job, "--for-job", "--port", server.port).code == 0
        server.outputs(job)
    assert Path("effects").read_text() == "once\n"
    assert "be brief" in json.dumps(mock_model.requests[-1].body)
    server(f"POST jobs/{job}/steer", {"text": "late"}, expect=409)
