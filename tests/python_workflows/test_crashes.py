"""The runner is killed, or the file is edited; the mock model counts what is paid for."""

import json
import random
import signal
import sys
import threading
import time
from collections import Counter

import pytest

from tests.graphs import wait_for

pytestmark = pytest.mark.slow

# As small a CLI as will do, since the test starts 90 of them.
LIGHT_CLI = """#!{python} -IS
import http.client, json, sys
if "--version" in sys.argv or "--help" in sys.argv:
    sys.exit(print("2099.01.01"))
message = {{"role": "user", "content": sys.stdin.read()}}
server = http.client.HTTPConnection("{address}")
server.request("POST", "/v1/messages", json.dumps({{"model": "m", "messages": [message]}}))
server.getresponse().read()
usage = {{"inputTokens": 7, "outputTokens": 3}}
result = {{"type": "result", "subtype": "success", "result": "after " + message["content"]}}
print(json.dumps({{**result, "usage": usage}}))
"""

THREE_CALLS = """
@threadle.workflow
def main(flow, count: int):
    def one(item):
        text = f"item {item}"
        for _ in range(3):
            text = flow.agent(text).text
        return text

    return flow.map(one, range(count), parallel=4)
"""


@pytest.fixture
def light_cli(mock_model, tmp_path, monkeypatch):
    address = mock_model.url.removeprefix("http://")
    (tmp_path / "cursor-agent").write_text(LIGHT_CLI.format(python=sys.executable, address=address))
    (tmp_path / "cursor-agent").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")


@pytest.mark.parametrize(("provider", "items", "kills"), [(None, 30, 50), ("claude-code", 6, 5)])
def test_however_often_it_is_killed_each_call_is_made_once(
    written, cli, mock_model, request, provider, items, kills
):
    if provider:
        request.getfixturevalue("real_cli")(provider)
    else:
        request.getfixturevalue("light_cli")
    chance, held, is_free = random.Random(items), [], threading.Event()

    def hold(asked):
        held.append(release := threading.Event())
        while not (is_free.is_set() or release.wait(0.05)):
            pass
        return f"after {asked.prompt}"

    def has_asked_more(than):
        assert runner.poll() is None, runner.communicate()
        return len(mock_model.requests) > than

    mock_model.script = hold
    words = ("run", written(THREE_CALLS), "--param", f"count={items}")
    try:
        for kill in range(kills):
            before = len(mock_model.requests)
            runner = cli.start(*words)
            # Which call ends next, and whether a runner is there to see it, is up to chance.
            time.sleep(chance.choice([0, 0, 0.5]))
            if kill:
                wait_for(lambda: held)
                held.pop(chance.randrange(4) % len(held)).set()
            wait_for(lambda before=before: has_asked_more(before))
            if chance.random() < 0.3 and len(held) > 1:
                held.pop(0).set()
            time.sleep(chance.random() * 0.05)
            runner.kill()
            runner.wait()
            if not kill:
                words = ("resume", cli("jobs", "--json").json[0]["id"])
    finally:
        is_free.set()
    result = cli(*words, "--json").json
    assert json.loads(result["outputs"]["result"]) == [
        f"after after after item {item}" for item in range(items)
    ]
    assert Counter(Counter(mock_model.prompts).values()) == {1: 3 * items}


BEFORE = """
def review(flow, name):
    return flow.agent(f"review {name}").text

@threadle.workflow
def main(flow):
    left = review(flow, "left")
    right = flow.agent("look right").text
    return flow.agent(f"[[http:400]] {left} {right}")
"""
AFTER = """
def inspect(flow, name):
    return flow.agent(f"review {name}").text

@threadle.workflow
def renamed(flow):
    flow.agent("a new first step")
    right = flow.agent("look right").text
    left = inspect(flow, "left")
    return flow.agent(f"sum up {left} {right}")
"""


@pytest.mark.parametrize("provider", ["claude-code", "codex"])
def test_after_four_edits_a_resume_makes_two_calls(written, cli, real_cli, mock_model, provider):
    model = real_cli(provider).model
    first = cli.start("run", written(BEFORE), "--model", model, "--json")
    failed = json.loads(first.communicate(timeout=120)[0])
    assert failed["status"] == "failed"
    paid = len(mock_model.requests)
    written(AFTER)
    assert cli("resume", failed["jobId"]).code == 0
    assert [prompt[:6] for prompt in mock_model.prompts[paid:]] == ["a new ", "sum up"]


GATES = """
@threadle.workflow
def main(flow):
    with flow.worktree() as tree:
        tree.agent("[[write:made.txt]]", access="edit")
        answers = {{question: flow.ask(question) for question in {questions}}}
        return answers, tree.run("cat made.txt").text
"""


def test_answers_and_files_come_back_after_gates_change_places(
    repo, written, cli, real_cli, mock_model
):
    real_cli("claude-code")
    job = cli("run", written(GATES.format(questions=["A?", "B?", "C?"])), "--json").json["jobId"]
    paid = len(mock_model.requests)
    for answer in "ab":
        assert cli("approve", job, "--text", answer).code == 0
        assert cli("resume", job).code != 0
    written(GATES.format(questions=["B?", "A?"]))
    answers, made = json.loads(cli("resume", job, "--json").json["outputs"]["result"])
    assert (answers, made) == ({"A?": "a", "B?": "b"}, "written by the mock model")
    assert len(mock_model.requests) == paid


def test_a_program_that_outlives_the_runner_is_not_started_again(written, cli, project):
    source = """
    @threadle.workflow
    def main(flow):
        return flow.shell("echo >> ../runs; until test -e ../go; do sleep 0.05; done; echo done")
    """
    runner = cli.start("run", written(source))
    wait_for((project.parent / "runs").exists)
    runner.kill()
    runner.wait()
    (project.parent / "go").touch()
    resumed = cli("resume", cli("jobs", "--json").json[0]["id"], "--json").json
    assert (resumed["outputs"], (project.parent / "runs").read_text()) == ({"result": "done"}, "\n")


def test_a_functions_result_is_on_disk_even_if_the_runner_never_heard_of_it(
    written, cli, project, threadle_home
):
    source = """
    import os, time

    def note(number):
        with open("../calls", "a") as file:
            file.write(f"{number} ")
        return number

    @threadle.workflow
    def main(flow):
        open("../ready", "w").close()
        while not os.path.exists("../go"):
            time.sleep(0.01)
        numbers = [flow.step("note", note, number) for number in range(3)]
        open("../stored", "w").close()
        return numbers
    """
    runner = cli.start("run", written(source))
    try:
        wait_for((project.parent / "ready").exists)
        runner.send_signal(signal.SIGSTOP)
        (project.parent / "go").touch()
        wait_for((project.parent / "stored").exists)
    finally:
        runner.kill()
        runner.wait()
    (file,) = threadle_home.glob("**/results-*.jsonl")
    file.write_text(file.read_text() + '\n["cut sh')
    assert cli("resume", "last", "--json").json["outputs"] == {"result": "[0, 1, 2]"}
    assert ((project.parent / "calls").read_text(), file.exists()) == ("0 1 2 ", False)
