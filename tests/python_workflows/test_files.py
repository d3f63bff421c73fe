"""Workflows in files, whose code runs in a process of its own."""

import json
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import threadle
from tests.graphs import wait_for
from threadle import Refused
from threadle.actions.targets import project_workflows
from threadle.testing.node_contract import Example, NodeTypeContract

pytestmark = pytest.mark.slow

ASK = """
@threadle.workflow
def main(flow, topic: str = "tides"):
    return flow.agent(flow.agent(topic).text)
"""


def test_it_runs_apart_in_the_project_and_what_it_prints_is_logged(written, cli, project):
    written("WORD = 'beside'", "flows/helper.py")
    source = """
    import os, sys, helper

    @threadle.workflow
    def first(flow): ...

    @threadle.workflow(budget=2)
    def second(flow, count: int = 1):
        print("said")
        os.system("echo by a child")
        return [helper.WORD, count + 1, os.getcwd(), sys.stdin.read()]
    """
    name = written(source, "flows/json.py")
    assert "first, second. Name one" in cli("run", name).err
    assert 'did you mean "second"' in cli("run", f"{name}:secnd").err
    result = cli("run", f"{name}:second", "--param", "count=2", "--json").json
    assert json.loads(result["outputs"]["result"]) == ["beside", 3, str(project), ""]
    log = cli("logs", result["jobId"]).out
    assert all(line in log for line in ("said", "by a child", "ceiling $2"))
    assert not list(project.rglob("__pycache__"))


@pytest.mark.parametrize(
    ("source", "why"),
    [
        ("def main(flow): ...", "has no workflow"),
        ("@threadle.workflow\ndef main(flow:\n", "work.py:3:9"),
        ("@threadle.workflow\nasync def main(flow): ...", "Drop the `async`"),
        ("@threadle.workflow\ndef main(): ...", "first argument is its flow"),
        ("@threadle.workflow(budgt=1)\ndef main(flow): ...", 'did you mean "budget"'),
        ("@threadle.workflow(budget=max(1, 2))\ndef main(flow): ...", "write its value out"),
        ("B = 1\nB += 1\n@threadle.workflow(budget=B)\ndef main(flow): ...", "write its value"),
        ("@threadle.workflow(budget='1')\ndef main(flow): ...", "number of dollars"),
    ],
)
def test_a_file_that_cannot_run_is_refused(written, run, source, why):
    with pytest.raises(Refused) as refusal:
        run(written(source))
    assert why in str(refusal.value)


def test_a_file_as_people_save_it(run, scripted):
    source = "from threadle import workflow as w\nB = 0.005\n@w(budget=B)\ndef main(flow):\n"
    source += "    flow.agent('é')\n    flow.agent('two')\n"
    Path("Work.PY").write_bytes(source.replace("\n", "\r\n").encode("utf-8-sig"))
    assert "spend ceiling" in run("Work.PY").error
    assert scripted.prompts == ["é"]


def test_an_exception_shows_the_users_frames_alone_and_keeps_what_was_paid(
    written, run, resume, scripted
):
    source = """
    def parse(text):
        return {convert}(text)

    @threadle.workflow
    def main(flow):
        return flow.map(lambda word: parse(flow.agent(word).text), ["a"])
    """
    failed = run(written(source.format(convert="int")))
    assert failed.error.startswith('node "result": ValueError: invalid literal')
    frames = [line.strip() for line in failed.error.split("\n") if line.startswith("  File")]
    lines = [(8, "main"), (8, "<lambda>"), (4, "parse")]
    assert frames == [f'File "{Path.cwd()}/work.py", line {n}, in {name}' for n, name in lines]
    written(source.format(convert="len"))
    assert (resume(failed).outputs, scripted.prompts) == ({"result": "[3]"}, ["a"])


@pytest.mark.parametrize(
    ("line", "why"),
    [
        ("@threadle.workflow\ndef main(flow): __import__('os')._exit(3)", "exited with code 3"),
        ("@threadle.workflow\ndef main(flow): raise SystemExit(0)", "SystemExit"),
        ("import nowhere\n@threadle.workflow\ndef main(flow): ...", "No module named 'nowhere'"),
        ("@threadle.workflow\ndef main(flow): ...\nthreadle.run(main)", "__main__"),
    ],
)
def test_code_that_ends_early_is_never_green(written, run, line, why):
    result = run(written(line))
    assert (result.status, why in result.error) == ("failed", True)


@pytest.mark.parametrize("stuck", ["time.sleep(999)", "pass", "9 ** 9 ** 9"])
def test_a_stop_ends_code_that_is_stuck(written, cli, stuck):
    source = f"""
    import os, pathlib, subprocess, time

    @threadle.workflow
    def main(flow):
        child = subprocess.Popen(["sleep", "999"], start_new_session=True)
        pathlib.Path("new").write_text(f"{{os.getpid()}} {{child.pid}}")
        os.rename("new", "pids")
        while True:
            try:
                {stuck}
            except BaseException:
                pass
    """
    runner = cli.start("run", written(source), "--json")
    wait_for(Path("pids").exists)
    processes = [psutil.Process(int(pid)) for pid in Path("pids").read_text().split()]
    cli("stop", cli("jobs", "--json").json[0]["id"])
    assert json.loads(runner.communicate(timeout=60)[0])["status"] == "cancelled"
    assert [each for each in processes if each.is_running()] == []


def test_one_found_by_name_runs_no_code_before_it_is_confirmed(written, cli, threadle_app):
    written("open('ran', 'w')\n" + ASK, ".threadle/workflows/audit.py")
    written("open('ran', 'w')", ".threadle/workflows/helper.py")
    assert list(project_workflows(threadle_app, ".")) == ["audit"]
    assert cli("check", "audit").code == 0
    for words in (["run", "audit"], ["run", "audit", "--dry-run"], ["plan", "audit"]):
        assert "confirmed" in cli(*words).err
    assert not Path("ran").exists()
    assert cli("run", "audit", "--dry-run", "--accept-imported").code == 0
    assert cli("run", "audit", "--dry-run").code == 0
    written("print('other code')\n" + ASK, ".threadle/workflows/audit.py")
    assert "confirmed" in cli("run", "audit", "--dry-run").err


def test_a_function_that_a_script_ran_is_resumed_from_its_file(written, cli):
    source = """
    import os

    @threadle.workflow
    def main(flow):
        first = flow.step("pid", os.getpid)
        assert first != os.getpid()
        return first

    if __name__ == "__main__":
        print(os.getpid(), threadle.run(main, check=False).job_id)
    """

    pid, job = subprocess.check_output([sys.executable, written(source)], text=True).split()
    assert cli("resume", job, "--json").json["outputs"] == {"result": pid}


def test_reuse_plan_record_and_replay(written, cli, real_cli, mock_model):
    real_cli("claude-code")
    first = cli("run", written(ASK), "--json").json
    cli("record", first["jobId"], "../recorded")
    assert (
        cli("run", "work.py", "--replay", "../recorded", "--json").json["outputs"]
        == (first["outputs"])
    )
    written(ASK.replace("return flow", "flow") + "    flow.agent('new')\n    flow.agent('next')")
    planned = cli("plan", "work.py", "--json").json["nodes"]
    assert [each["action"] for each in planned.values()] == ["reuse", "reuse", "run", "maybe"]
    assert cli("run", "work.py", "--reuse").code == 0
    assert mock_model.prompts[2:] == ["new", "next"]


INNER = """
params:
  word: {type: text}
steps:
  first: {agent: "{{ params.word }}"}
  check: {run: test -e ../mended}
  second: {agent: "{{ first }}"}
output: {both: "{{ first }}{{ second }}"}
"""


def test_python_calls_yaml_in_one_job(written, run, resume, scripted, project):
    source = """
    @threadle.workflow
    def main(flow):
        def call(word):
            return flow.workflow("inner.yaml", word=word).value["both"]

        return flow.map(call, ["a", "{{ b }}"], parallel=1)
    """
    name = written(source, "flows/outer.py")
    Path("flows/inner.yaml").write_text(INNER)
    failed = run(name)
    assert "2 of 2 items failed" in failed.error
    (project.parent / "mended").touch()
    assert "spend ceiling" in resume(failed, max_spend=0.025).error
    done = resume(failed, max_spend=1)
    assert json.loads(done.outputs["result"]) == ["<a><<a>>", "<{{ b }}><<{{ b }}>>"]
    assert (len(scripted.prompts), done.spend.calls) == (4, 4)


def test_yaml_calls_python_in_one_job_and_worktree(repo, written, run, scripted):
    source = """
    @threadle.workflow
    def main(flow, count: int):
        flow.agent(f"echo {count + 1} >> a.txt", access="edit")
        return count
    """
    written(source)
    Path("outer.yaml").write_text(
        """
        steps:
          first: {agent: echo first >> a.txt, access: edit, isolation: worktree}
          each:
            for: "[1, 1, 5]"
            steps:
              inner: {workflow: work.py, with: {count: "{{ item }}"}}
          last: {run: cat a.txt}
        output: "{{ each }} {{ last | lines }}"
        """
    )
    result = run("outer.yaml")
    assert result.outputs == {"output": '["1","1","5"] ["a","first","2","2","6"]'}, result.error
    assert (result.spend.calls, repo.read("a.txt")) == (4, "a\n")


def test_yaml_applies_the_changes_that_python_returns(repo, written, run):
    source = """
    @threadle.workflow
    def main(flow):
        with flow.worktree() as tree:
            tree.shell("echo b >> a.txt", edits=True)
        return tree.changes()
    """
    written(source)
    Path("outer.yaml").write_text("steps: {inner: {workflow: work.py}, land: {apply: {}}}")
    assert (run("outer.yaml").error, repo.read("a.txt")) == (None, "a\nb\n")


def test_python_calls_python(written, run):
    written(ASK + "\n@threadle.workflow\ndef other(flow): ...", "inner.py")

    @threadle.workflow
    def part(flow, word):
        return flow.agent(word).text

    @threadle.workflow
    def main(flow):
        return flow.workflow(Path.cwd() / "inner.py:main", topic=flow.workflow(part, word="a"))

    result = run(main)
    assert result.outputs == {"result": "<<<a>>>"}, result.error


class TestNodeType(NodeTypeContract):
    node_type = "python-workflow"

    @pytest.fixture(autouse=True)
    def _examples(self, written, project):
        source = """
        @threadle.workflow
        def quick(flow, word):
            flow.run("true")
            return word

        @threadle.workflow
        def slow(flow):
            __import__("time").sleep(300)
        """
        file = {"file": str(project / written(source))}
        self.examples = [Example({**file, "function": "quick", "params": {"word": "a"}}, gives="a")]
        self.slow = Example({**file, "function": "slow"})

    def test_a_dry_run_starts_no_program(self, trials, written, project):
        """But for the workflow's own process."""
        written("@threadle.workflow\ndef quick(flow, word): flow.run(['touch', __file__ + '.ran'])")
        assert trials.of(self.examples[0]).run(dry_run=True).status == "done"
        assert not (project / "work.py.ran").exists()
