"""task-list, focused-review and interview-to-spec."""

import json
import re
from pathlib import Path

import pytest

import threadle
from tests.examples.test_on_a_repository import assert_intact, with_uncommitted_work
from threadle import Answer

STORIES = [f"story {number}" for number in range(1, 23)]


def test_22_tasks_each_with_a_fresh_agent_and_a_commit(run, scripted, project, threadle_app):
    repo, blocked = with_uncommitted_work(project), {"story 9"}

    def script(request, emit):
        task, tree = re.search("<task>\n(.*)", request.prompt)[1], Path(request.directory)
        with Path(request.scratch, "notes.md").open("a") as notes:
            notes.write(f"{task}\n")
        if task in blocked:
            return json.dumps({"done": False, "summary": "No key"})
        is_wrong = task == "story 3" and "exit code 1" not in request.prompt
        (tree / "state").write_text("red" if is_wrong else "green")
        (tree / task).write_text(
            str(len([each for each in tree.glob("story *") if each.name != task]))
        )
        return json.dumps({"done": True, "summary": f"Did {task}"})

    def subjects():
        return repo.git("log", "--reverse", "--format=%s", "main..stories").splitlines()

    scripted.script = script
    params = {"tasks": "\n".join(STORIES), "test": "grep green state", "branch": "stories"}
    first = run("task-list", params=params)
    assert ("The task is not done: No key" in first.error, subjects()) == (True, STORIES[:8])
    assert len(scripted.requests) == 8 + 1 + 3

    blocked.clear()
    threadle.resume(first.job_id, app=threadle_app)
    assert (subjects(), len(scripted.requests)) == (STORIES, 12 + 14)
    assert {request.session for request in scripted.requests} == {None}
    assert repo.git("show", "stories:story 22") == "21"
    assert repo.git("diff", "--name-only", "stories~", "stories") == "story 22"
    assert repo.git("show", "--format=%b", "-s", "stories") == "Did story 22"
    assert Path(scripted.requests[-1].scratch, "notes.md").read_text().startswith("story 1\n")
    assert_intact(repo, threadle_app.home)


@pytest.mark.parametrize("picked", [[], ["security", "tests"]])
def test_the_diff_decides_who_reviews(run, scripted, project, picked):
    def script(request, emit):
        wanted = {name: name in picked for name in ("security", "performance", "tests")}
        return json.dumps(wanted) if request.step == "triage" else f"[{request.step}]"

    with_uncommitted_work(project)
    scripted.script = script
    assert run("focused-review", approve_all=True).outputs == {"review": "[merge]"}
    *reviews, merge = scripted.requests
    assert sorted(each.step for each in reviews) == ["correctness", *picked, "triage"]
    assert all("+uncommitted" in each.prompt and each.access == "read" for each in reviews)
    assert all(f"[{name}]" in merge.prompt for name in ("correctness", *picked))
    assert merge.prompt.count("Not reviewed.") == 3 - len(picked)


def test_an_empty_diff_costs_nothing(run, scripted, project):
    with_uncommitted_work(project)
    result = run("focused-review", params={"range": "HEAD..HEAD"}, approve_all=True)
    assert ("shows no change" in result.error, scripted.requests) == (True, [])


def interviewer(questions):
    def script(request, emit):
        if not request.output_schema:
            return f"spec for: {request.prompt.split()[-1]}"
        question = next(questions, "")
        return json.dumps({"done": not question, "question": question})

    return script


def test_an_interview_ends_in_a_spec(run, scripted):
    scripted.script, gates = interviewer(iter(["Who?", "When?"])), []
    answers = [Answer(True, "Admins"), Answer(True), Answer(False, "Shorter"), Answer(True)]

    async def user(gate):
        gates.append(gate.text)
        return answers.pop(0)

    result = run("interview-to-spec", params={"idea": "An audit log"}, on_gate=user)
    assert result.outputs == {"spec": "spec for: Shorter"}
    assert gates == ["Who?", "When?", "spec for: assumed.", "spec for: Shorter"]
    assert "An audit log" in scripted.prompts[0]
    assert [prompt.split()[0] for prompt in scripted.prompts[1:3]] == ["Admins", "Choose"]
    assert [each.session for each in scripted.requests] == [None, *["session-1"] * 4]


def test_an_interview_keeps_to_its_number_of_questions(run, scripted, heard):
    scripted.script = interviewer(iter(lambda: "And?", None))
    params = {"idea": "x", "questions": "2"}
    assert run("interview-to-spec", params=params, approve_all=True, on_event=heard).error is None
    assert sum("takes its default" in line for line in heard.lines) == 2


@pytest.mark.parametrize(
    ("name", "params"),
    [
        ("task-list", {"tasks": "a\nb", "test": "true"}),
        ("focused-review", {}),
        ("interview-to-spec", {"idea": "x"}),
    ],
)
def test_a_dry_run(run, project, name, params):
    with_uncommitted_work(project)
    result = run(name, params=params, approve_all=True, dry_run=True)
    assert (result.error, len(result.outputs)) == (None, 1)
