"""The recipes that change code, on a real repository that has uncommitted work."""

import re
from pathlib import Path

import pytest

import threadle
from tests.git.support import Repo, checkouts
from threadle import Answer
from threadle.testing.mock_model import WRITTEN

GREEN = "grep -q written answer.txt"


def with_uncommitted_work(path, files=()):
    repo = Repo(path)
    repo.git("init", "-q", "-b", "main")
    repo.commit({"mine.txt": "committed\n", **dict(files)})
    repo.write({"mine.txt": "uncommitted\n", "notes.txt": "untracked\n"})
    return repo


def assert_intact(repo, home):
    assert (repo.read("mine.txt"), repo.read("notes.txt")) == ("uncommitted\n", "untracked\n")
    assert len(repo.git("worktree", "list").splitlines()) == 1
    assert checkouts(home) == []


def test_fix_until_green_loops_on_a_failure_and_on_a_comment(run, scripted, project, threadle_home):
    repo, gates = with_uncommitted_work(project), []

    def script(request, emit):
        with Path(request.directory, "answer.txt").open("a") as file:
            file.write(["wrong\n", "written\n", "polished\n"][len(scripted.requests) - 1])
        return "done"

    async def gatekeeper(gate):
        gates.append("".join(piece["text"] for piece in gate.evidence))
        assert not (project / "answer.txt").exists()
        assert gate.spend_usd == pytest.approx(0.01 * len(scripted.requests))
        return Answer(False, "Polish it") if len(gates) == 1 else Answer(True)

    scripted.script = script
    result = run("fix-until-green", params={"test": GREEN}, on_gate=gatekeeper)
    assert (result.error, repo.read("answer.txt")) == (None, "wrong\nwritten\npolished\n")
    assert ["tests fail" in prompt for prompt in scripted.prompts] == [False, True, False]
    assert scripted.prompts[2].endswith("Polish it")
    assert [("+written" in shown, "+polished" in shown) for shown in gates] == [(1, 0), (1, 1)]
    assert_intact(repo, threadle_home)


def test_fix_until_green_fails_if_it_never_gets_there(run, scripted, project):
    repo = with_uncommitted_work(project)
    before = repo.files
    scripted.script = lambda request, emit: str(Path(request.directory, "x").write_text("x"))
    result = run("fix-until-green", params={"test": GREEN}, approve_all=True)
    assert (result.status, len(scripted.requests), repo.files) == ("failed", 5, before)


def test_a_recipe_asks_for_what_it_has_no_default_for(run, scripted, project):
    with_uncommitted_work(project)
    with pytest.raises(threadle.Refused, match=r"needs a value \(What to change.*--param task="):
        run("race-and-pick", params={"test": "true"}, approve_all=True)


def test_an_unattended_race_passes_over_an_agent_that_changed_nothing(run, scripted, project):
    def script(request, emit):
        if request.step == "agent in race item 2":
            Path(request.directory, "answer.txt").write_text("written")
        return "done"

    repo, scripted.script = with_uncommitted_work(project), script
    result = run("race-and-pick", params={"task": "x", "test": "true"}, approve_all=True)
    assert (result.error, repo.read("answer.txt")) == (None, "written")


def test_a_race_that_nobody_wins_fails(run, scripted, project):
    with_uncommitted_work(project)
    result = run("race-and-pick", params={"task": "x", "test": GREEN}, approve_all=True)
    assert result.status == "failed"
    assert "No agent's work passed the tests" in result.error
    assert f"threadle diff {result.job_id}" in result.error
    assert "circuit breaker" not in result.error


def test_a_replay_with_tests_that_print_their_time_and_folder(
    run, scripted, project, cli, tmp_path
):
    def script(request, emit):
        return str(Path(request.directory, "answer.txt").write_text("written"))

    repo, scripted.script = with_uncommitted_work(project), script
    params = {"test": f"sh -c 'echo $PWD/x.py failed in 0.$$s; {GREEN}'"}
    cli("record", run("fix-until-green", params=params, approve_all=True).job_id, tmp_path / "tape")
    assert "\n./x.py failed" in scripted.prompts[0]
    (project / "answer.txt").unlink()
    again = run("fix-until-green", params=params, approve_all=True, replay=str(tmp_path / "tape"))
    assert (again.error, repo.read("answer.txt"), len(scripted.requests)) == (None, "written", 1)


def test_200_files_of_which_three_cannot_be_fixed(run, scripted, project, threadle_app):
    names = [f"src/file {n}.txt" for n in range(200)]
    repo = with_uncommitted_work(project, dict.fromkeys(names, "old\n"))
    hopeless = set(names[7::70])

    def file_of(prompt):
        return re.search("<file>(.*)</file>", prompt)[1]

    def script(request, emit):
        name = file_of(request.prompt)
        Path(request.directory, name).write_text("bad\n" if name in hopeless else "new\n")
        return "done"

    def on_the_branch():
        return set(repo.git("diff", "--name-only", "main", "moved").splitlines())

    scripted.script = script
    params = {"task": "x", "files": "\n".join(names), "test": "grep -q new", "branch": "moved"}
    first = run("migrate-files", params=params)
    assert (first.status, len(hopeless), on_the_branch()) == ("failed", 3, set(names) - hopeless)
    assert {item.label for item in first.items["each"] if item.status == "error"} == hopeless
    assert all(name in first.error for name in hopeless)

    left, scripted.requests = sorted(hopeless), []
    hopeless.clear()
    threadle.resume(first.job_id, app=threadle_app)
    assert (sorted(map(file_of, scripted.prompts)), on_the_branch()) == (left, set(names))
    assert repo.read(names[0]) == "old\n"
    assert_intact(repo, threadle_app.home)


def test_the_three_on_the_real_clis(cli, real_cli, mock_model, threadle_home):
    for provider in ("claude-code", "opencode", "codex"):
        project = real_cli(provider).project
    repo = with_uncommitted_work(project, {"a.txt": "old\n"})

    def run(recipe, *flags, **params):
        given = [word for name, text in params.items() for word in ("--param", f"{name}={text}")]
        return cli("run", recipe, *given, *flags, "--dir", project, "--json")

    fixed = run("fix-until-green", "--approve-all", task="[[write:answer.txt]]", test=GREEN)
    assert (fixed.code, repo.read("answer.txt")) == (0, WRITTEN), fixed.err

    raced = run("race-and-pick", "--approve-all", task="[[write:won.txt]]", test="cat won.txt")
    assert (raced.code, repo.read("won.txt")) == (0, WRITTEN), raced.err
    assert [item["status"] for item in raced.json["items"]["race"]] == ["success"] * 3
    agents = re.findall(r"▸ agent: ([\w-]+)", raced.err)
    assert sorted(agents) == ["claude-code", "codex", "opencode"]

    moved = run(
        *("migrate-files", "--provider", "codex"),
        task="[[write:b.txt]]",
        files="b.txt\na.txt",
        test="grep -q written",
    )
    assert moved.code == 1, moved.err
    assert [item["status"] for item in moved.json["items"]["each"]] == ["success", "error"]
    assert (
        repo.git("diff", "--name-only", f"main..threadle/migrate-{moved.json['jobId']}") == "b.txt"
    )
    assert_intact(repo, threadle_home)


@pytest.mark.parametrize("recipe", ["fix-until-green", "race-and-pick", "migrate-files"])
def test_a_task_that_changed_nothing_fails(run, scripted, project, recipe):
    with_uncommitted_work(project)
    params = {"task": "Add a flag", "test": "true"}
    params |= {"files": "mine.txt"} if recipe == "migrate-files" else {}
    result = run(recipe, params=params, approve_all=True)
    assert (result.status, "no file was changed" in result.error) == ("failed", True)
    rehearsed = run(recipe, params=params, approve_all=True, dry_run=True)
    assert (rehearsed.status, "result" in rehearsed.outputs) == ("done", True)


def test_with_no_task_and_passing_tests_nothing_need_change(run, scripted, project):
    with_uncommitted_work(project)
    assert run("fix-until-green", params={"test": "true"}, approve_all=True).status == "done"


@pytest.mark.parametrize("loser", ["x", None])
def test_a_gate_offers_the_rival_that_passed_without_being_told_to_pick(
    run, flow, scripted, project, loser
):
    def script(request, emit):
        if text := {"a": loser, "b": "written"}[request.step]:
            Path(request.directory, "answer.txt").write_text(text)
        return "done"

    repo, scripted.script = with_uncommitted_work(project), script
    flow.prompt("p", "task")
    for name in "ab":
        flow.agent(name, "p", access="edit", isolation="worktree")
        flow.add(f"test-{name}", "command", name, argv=GREEN.split(), continueOnError=True)
    flow.add("gate", "approval", "test-a:pass", "test-b:pass").add("apply", "apply-patch", "gate")
    assert (run(flow, approve_all=True).error, repo.read("answer.txt")) == (None, "written")
