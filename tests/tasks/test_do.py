"""`threadle do`, `review` and `land`, with the real Claude Code in a sandbox."""

import json
from pathlib import Path

import pytest

from tests.graphs import wait_for
from threadle.testing.mock_model import Reply


def test_a_sentence_becomes_a_tested_branch(do, repo, cli):
    repo.write({"notes.txt": "private\n"})
    before = repo.files
    task = do("Add the file b!", "ls >b.txt", "--test", "test -e b.txt")
    assert (task["status"], task["branch"], task["pr"]) == ("done", "threadle/add-the-file-b", None)
    assert repo.git("show", f"{task['branch']}:b.txt").split() == ["a.txt", "b.txt"]
    assert repo.git("log", "-1", "--format=%s", task["branch"]) == "Add the file b!"
    assert repo.files == before
    for fact in ("1 file(s) +2 -0, tests passed, $", "in the sandbox", "without your uncommitted"):
        assert fact in task["log"]
    assert cli("jobs", "--json").json[0]["label"] == "Add the file b!"


def test_a_failure_goes_back_to_the_agent(do, mock_model):
    def script(asked):
        if "the tests fail" in asked.prompt:
            fix = Reply(tool=("Bash", {"command": "touch c.txt"}))
            return "Fixed." if asked.tool_results else fix
        return None

    mock_model.script = script
    task = do("Add", "touch b.txt", "--test", "ls b.txt c.txt")
    assert task["status"] == "done", task["log"]
    assert "cannot access 'c.txt'" in mock_model.requests[-1].prompt


@pytest.mark.parametrize(
    ("script", "test", "why"),
    [("true", "true", "no file was changed"), ("touch b", "false", "still fail")],
)
def test_work_that_is_not_done_fails(do, script, test, why):
    task = do("Add", script, "--test", test)
    assert (task["code"], task["status"], task["branch"]) == (1, "failed", None)
    assert why in task["log"]


def test_without_a_sandbox_it_only_edits_and_says_so(repo, cli):
    cli("config", "disabledPlugins", '["sandbox", "forge"]')
    ran = cli("do", "Add [[write:b.txt]]")
    assert ran.code == 0, ran
    for fact in ("at edit access, in no sandbox", "access edit", "+1 -0, untested"):
        assert fact in ran.out + ran.err


def test_continue_adds_to_the_branch_in_the_same_session(do, repo, cli, mock_model):
    task = do("First", "touch b.txt", "--test", "true")
    paid = len(mock_model.requests)
    more = cli("do", "--continue", task["jobId"], "Second\n[[shell:touch c.txt]]", "--json")
    assert more.json["tasks"][0]["status"] == "done", more.err
    assert repo.git("log", "--format=%s", f"main..{task['branch']}").split() == ["Second", "First"]
    assert len(mock_model.requests) == paid + 2
    assert "touch b.txt" in json.dumps(mock_model.requests[-1].body)


def test_bad_input_is_refused_before_any_spend(repo, cli, mock_model):
    for flags, why in [
        ((" ",), "the text is empty"),
        (("x", "--test", "pytets -x"), '"pytets", which is not on PATH'),
        (("x", "--base", "nothing"), "no branch, tag or commit"),
        (("x", "--branch", "a b"), "git allows no branch"),
        (("x", "--branch", "main"), "this job did not make it"),
        (("x", "--pr"), 'no remote "origin"'),
        (("--from", "nothing.md"), "No such file"),
        (("--continue", "last", "x"), "no job"),
    ]:
        ran = cli("do", *flags)
        assert (ran.code != 0, why in ran.err) == (True, True), ran
    assert (mock_model.requests, cli("review", "--json").json) == ([], {"tasks": []})


def test_a_dry_run_leaves_nothing(repo, cli, mock_model):
    ran = cli("do", "Add b", "--dry-run", "--json")
    assert ran.json["tasks"][0]["status"] == "done", ran.err
    assert (mock_model.requests, repo.git("branch"), cli("review", "--json").json["tasks"]) == (
        ([], "* main", [])
    )


def test_init_finds_the_commands_and_a_project_may_have_its_own_workflow(do, repo, cli):
    repo.commit({"Makefile": "test:\n\ttrue\n"})
    assert cli("init", "--json").json["test"] == "make test"
    repo.write({".threadle/config.yaml": "test: test -e built\nsetup: touch built\n"})
    repo.commit({".gitignore": "built\n"})
    assert cli("init", "--workflow").code == 0
    own = Path(".threadle/workflows/do.yaml")
    own.write_text(own.read_text().replace("Do that task.", "Do that task, in French."))
    task = do("Add", "touch b", "--accept-imported")
    assert (task["status"], "tests passed" in task["log"]) == ("done", True), task["log"]


def backlog(*names):
    items = [f"- [ ] Add {name}\n  [[shell:touch {name}]]\n" for name in names]
    Path("../TODO.md").write_text("# Tonight\n\n- [x] Done before\n" + "".join(items))
    return "--from", "../TODO.md", "--json"


def test_a_backlog_has_one_budget_and_does_each_task_once(repo, cli, mock_model):
    listed = backlog("b", "c", "d")
    first = cli("do", *listed, "--max-calls", "2", "--parallel", "1")
    assert [task["status"] for task in first.json["tasks"]] == ["done", "done", "not started"]
    assert (first.code, cli("do", *listed).code, len(mock_model.requests)) == (1, 1, 4)
    again = cli("do", *listed, "--max-calls", "3")
    assert (again.code, len(mock_model.requests)) == (0, 6), again.err
    assert {job["label"] for job in cli("jobs", "--json").json} == {"Add b", "Add c", "Add d"}


def test_a_task_that_ends_leaves_the_others_at_work(repo, cli):
    Path("../list").write_text("Slow [[shell:sleep 6; touch b]]\nQuick [[shell:touch c]]\n")
    ran = cli("do", "--from", "../list", "--json")
    assert [task["status"] for task in ran.json["tasks"]] == ["done", "done"], ran.err


def test_a_killed_backlog_pays_for_nothing_twice(repo, cli, mock_model):
    mock_model.script = lambda asked: Reply("Done.", delay_s=2) if asked.tool_results else None
    runner = cli.start("do", *backlog("b", "c"))
    wait_for(lambda: len(mock_model.requests) == 4)
    runner.kill()
    runner.wait()
    again = cli("do", *backlog("b", "c"))
    assert (again.code, len(mock_model.requests)) == (0, 4), again.err


def test_of_two_tasks_that_fail_together_only_the_first_lands(do, repo, cli, mock_model):
    test = ("--test", "! (test -e b && test -e c)")
    first, second = do("Add b", "touch b", *test), do("Add c", "touch c", *test)
    landed = cli("land", first["jobId"], second["branch"], "--json")
    assert [task["status"] for task in landed.json["tasks"]] == ["landed", "failed"], landed.err
    assert (landed.code, sorted(repo.files)) == (1, ["a.txt", "b"])
    mend = Reply(tool=("Bash", {"command": "test -e b && mv c d"}))
    mock_model.script = lambda asked: "Renamed." if asked.tool_results else mend
    sent = cli("do", "--continue", second["jobId"])
    assert sent.code == 0, sent
    assert "the tests fail on top of main" in mock_model.requests[-1].prompt
    assert (cli("land", second["jobId"]).code, sorted(repo.files)) == (0, ["a.txt", "b", "d"])
    assert (repo.git("branch"), repo.git("status", "--porcelain")) == ("* main", "")


def test_a_conflict_is_sent_back_from_the_review(do, repo, cli, mock_model):
    do("One", "echo one >a.txt")
    second, third = do("Two", "echo two >a.txt"), do("Three", "touch c")
    mend = Reply(tool=("Bash", {"command": "grep -q '<<<<' a.txt && echo both >a.txt"}))
    mock_model.script = lambda asked: "Merged." if asked.tool_results else mend
    ran = cli("review", stdin="d\nl\nl\nc\nKeep both\nx\n")
    for fact in ("+one", "One: landed on main (untested)", "conflicts with main in a.txt"):
        assert fact in ran.out, ran
    assert f"git branch {third['branch']}" in ran.out
    assert [task["title"] for task in cli("review", "--json").json["tasks"]] == ["Two"]
    assert (cli("land", second["jobId"]).code, repo.read("a.txt")) == (0, "both\n")


def test_landing_never_overwrites_uncommitted_work(do, repo, cli):
    task = do("One", "echo one >a.txt")
    repo.write({"a.txt": "mine\n"})
    ran = cli("land", task["jobId"])
    assert (ran.code, "was not moved" in ran.out, repo.read("a.txt")) == (1, True, "mine\n")
