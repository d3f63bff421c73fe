import subprocess
from pathlib import Path

import pytest
import trio

import threadle

pytestmark = pytest.mark.slow


def git(*args, cwd="."):
    who = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    subprocess.run(["git", *who, *args], cwd=cwd, check=True, capture_output=True)


@pytest.fixture
def repo(project):
    Path("code.py").write_text("old\n")
    Path(".gitignore").write_text("build/\n")
    git("init")
    git("add", ".")
    git("commit", "-m", "first")


@pytest.fixture
def starter(flow, scripted):
    """Plan, an implementation that edits a file, and a review. The graph file is in the project."""

    def script(request, emit):
        if request.step == "implement":
            Path(request.directory, "code.py").write_text(f"{request.prompt}\n")
        return f"{request.step}({request.prompt})"

    scripted.script = script
    flow.prompt("task", "x").agent("plan", "task", access="read")
    flow.convert("do", "do {{input}}", "plan").agent("implement", "do", access="edit")
    flow.convert("ask", "review {{input}}", "implement").agent("review", "ask", access="read")
    return flow.output("out", "review")


@pytest.fixture
def called(run, scripted):
    """Runs with --reuse, and gives the steps that called an agent."""

    def called(flow, **arguments):
        scripted.requests.clear()
        assert run(flow.save(), **{"reuse": True, **arguments}).status == "done"
        return [request.step for request in scripted.requests]

    return called


ALL = ["plan", "implement", "review"]


def test_reuse_is_asked_for(repo, starter, called, run):
    assert called(starter, reuse=False) == ALL
    result = run(starter.save(), reuse=True)
    assert [result.nodes[node].reused for node in ALL] == [True] * 3
    assert (result.spend.calls, result.outputs) == (
        0,
        {"out": "review(review implement(do plan(x)))"},
    )
    assert called(starter, reuse=False) == ALL


@pytest.mark.parametrize("in_git", [True, False])
def test_editing_the_review_prompt_costs_only_the_review(request, starter, called, in_git):
    if in_git:
        request.getfixturevalue("repo")
    else:
        Path("../.git").mkdir()
    called(starter)
    for template in ("check {{input}}", "check again {{input}}"):
        starter.node("ask")["data"]["template"] = template
        assert called(starter) == ["review"]
    assert called(starter) == []


def test_the_plan_still_holds_after_a_second_implementation(repo, starter, called):
    called(starter)
    starter.node("do")["data"]["template"] = "do better {{input}}"
    assert called(starter) == ["implement", "review"]
    assert called(starter) == []


def test_a_step_whose_changes_are_gone_runs_again(repo, starter, called):
    called(starter)
    git("checkout", "code.py")
    assert called(starter)[0] == "implement"
    assert Path("code.py").read_text() == "do plan(x)\n"


@pytest.mark.parametrize(
    "change",
    [
        lambda: Path("code.py").write_text("do plan(y)\n"),
        lambda: Path("new file\n.txt").write_text("untracked"),
        lambda: Path(".gitignore").unlink(),
        lambda: Path("code.py").chmod(0o755),
        lambda: git("add", "code.py"),
    ],
)
def test_any_change_by_somebody_else_spoils_it(repo, starter, called, change):
    called(starter)
    change()
    assert called(starter)[:2] == ["plan", "implement"]


def test_ignored_files_and_a_mere_touch_do_not(repo, starter, called):
    called(starter)
    Path("build").mkdir()
    Path("build/out").write_text("x")
    Path("code.py").touch()
    assert called(starter) == []


def test_an_edit_made_at_a_gate_is_not_the_runs_own(repo, starter, called):
    async def meddle(gate):
        Path("notes").write_text("mine")
        await trio.sleep(0.6)
        return threadle.Answer(True)

    starter.document["edges"].remove({"source": "plan", "target": "do"})
    starter.add("gate", "approval", "plan").wire("gate", "do")
    called(starter, on_gate=meddle)
    assert called(starter, approve_all=True)[0] == "plan"


def test_a_look_from_before_a_change_lapses_without_the_node_that_made_it(repo, starter, called):
    called(starter)
    starter.node("implement")["muted"] = True
    assert called(starter) == ["plan"]


def test_a_nested_repository_and_an_ignored_project_are_seen(repo, flow, called):
    flow.prompt("p", "x").agent("a", "p")
    for folder, directory in (("nested", "."), ("build", "build")):
        Path(folder).mkdir()
        if folder == "nested":
            git("init", cwd=folder)
        Path(folder, "file").write_text("1")
        assert [called(flow, directory=directory) for _ in "12"] == [["a"], []]
        Path(folder, "file").write_text("2")
        assert called(flow, directory=directory) == ["a"]


@pytest.mark.parametrize("other", [{"model": "big"}, {"allowed_tools": ["Bash"]}])
def test_another_model_or_tool_runs_again(repo, starter, called, other):
    called(starter)
    assert called(starter, **other) == ALL


def test_it_holds_across_imports(repo, starter, called, run, cli, scripted):
    called(starter)
    moved = starter.save().rename("../elsewhere.json")
    imported = cli("import", moved, "--accept-imported", "--json").json["id"]
    assert run(imported, reuse=True).spend.calls == 0


def test_parallel_writers_are_all_reused(repo, flow, scripted, called):
    async def write(request, emit):
        await trio.sleep(int(request.prompt) % 3 * 0.02)
        Path(request.directory, request.prompt).write_text("done")
        return "ok"

    scripted.script = write
    flow.prompt("p", "\n".join(map(str, range(30))))
    flow.add("each", "iterator", "p", splitMode="lines", mode="parallel")
    assert len(called(flow.agent("a", "each", access="edit"))) == 30
    assert called(flow) == []


def test_dry_runs_and_pruned_jobs_give_nothing(repo, starter, called, cli):
    assert called(starter, dry_run=True) == []
    assert called(starter) == ALL
    cli("prune", "--older-than", "0")
    assert called(starter) == ALL


def test_a_damaged_index_costs_only_reuse(repo, starter, called, threadle_home):
    called(starter)
    (threadle_home / "plugins/reuse/index-1.db").write_text("rubbish " * 1000)
    assert called(starter) == ALL


def test_plan_says_what_would_run_why_and_its_last_cost(repo, flow, cli, real_cli, mock_model):
    real_cli("claude-code")
    flow.prompt("p", "x").agent("a", "p").add("wait", "delay", "a", ms=10)
    flow.convert("t", "old {{input}}", "wait").agent("b", "t").agent("c", "b")
    assert cli("plan", flow.save(), "--json").json["nodes"]["a"] == {
        "action": "run",
        "why": "it has no earlier result",
        "lastUsd": None,
    }
    each = cli("run", flow.save(), "--json").json["spend"]["usd"] / 3
    flow.node("t")["data"]["template"] = "new {{input}}"
    plan = cli("plan", flow.save(), "--json").json
    assert {node: (entry["action"], entry["why"]) for node, entry in plan["nodes"].items()} == {
        "a": ("reuse", "an earlier result holds"),
        "b": ("run", "its input changed"),
        "c": ("maybe", 'depends on what "b" gives'),
    }
    assert plan["lastUsd"] == pytest.approx(2 * each)
    assert "up to 2 of 3 would run" in cli("plan", flow.save()).out
    assert (len(mock_model.requests), len(cli("jobs", "--json").json)) == (3, 1)
    assert cli("run", flow.save(), "--reuse").code == 0
    assert len(mock_model.requests) == 5
