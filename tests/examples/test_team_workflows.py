"""The workflows that teams ask for first, with a stand-in `gh` and a real remote."""

import json
import os
import sys
from pathlib import Path

import pytest

from tests.examples.bundled import ENTRIES
from tests.git.support import Repo
from threadle.actions.formats import read_workflow
from threadle.testing.mock_model import Reply

FOLDER = Path(__file__).parent / "team_workflows"
TITLE = '-1 isn\'t "odd"; $(true)'
ISSUE = {"title": TITLE, "body": "is_odd(-1) gives {{ params.test }}"}
GH = """\
import json, pathlib, sys
words = sys.argv[1:]
with pathlib.Path(__file__).with_name("gh.log").open("a") as log:
    print(json.dumps([*words, sys.stdin.read()]), file=log)
replies = {"issue view": %r, "pr diff": "+a change", "pr create": "https://example.com/pull/1"}
print(replies.get(" ".join(words[:2]), ""))
"""


@pytest.fixture
def gh(tmp_path, monkeypatch):
    """`gh()` puts the stand-in on PATH, and returns a function that gives its calls."""

    def install():
        (folder := tmp_path / "bin").mkdir()
        (folder / "gh").write_text(f"#!{sys.executable}\n" + GH % json.dumps(ISSUE))
        (folder / "gh").chmod(0o755)
        monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
        return lambda: [json.loads(line) for line in (folder / "gh.log").read_text().splitlines()]

    return install


@pytest.fixture
def remote(project, tmp_path):
    repo, remote = Repo(project), Repo(tmp_path / "remote")
    repo.git("init", "-q", "-b", "main")
    repo.commit({"a.txt": "a\n"})
    repo.git("clone", "-q", "--bare", ".", str(remote.path))
    repo.git("remote", "add", "origin", str(remote.path))
    return remote


def answering(scripted, **answers):
    """An editing agent adds a line to a.txt. Others give their answer, or else their name."""

    def script(request, emit):
        name = request.step.split()[0].rpartition("/")[2]
        if request.access == "edit":
            with Path(request.directory, "a.txt").open("a") as file:
                file.write(f"{name}\n")
        return json.dumps(answers[name]) if name in answers else f"[{name}]"

    scripted.script = script


def reviewed(scripted):
    return sorted(prompt.split()[2] for prompt in scripted.prompts if prompt.startswith("Review"))


def test_fix_an_issue_on_claude_code(cli, real_cli, mock_model, gh, monkeypatch):
    repo = Repo(real_cli("claude-code").project)
    calls = gh()
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}{Path(sys.executable).parent}")
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    test = "def test_it():\n    from odd import is_odd\n    assert is_odd(-1)\n"
    repo.commit({"test_odd.py": test, ".gitignore": "__pycache__\n"})

    def model(request):
        if request.tool_results:
            return "Done."
        if request.prompt.startswith("Is this a bug"):
            return Reply(tool=("StructuredOutput", {"bug": True, "title": TITLE}))
        if "No module named 'odd'" not in request.prompt:
            return "It looks fine to me."
        return Reply(tool=("Write", {"file_path": "odd.py", "content": "is_odd = bool\n"}))

    mock_model.script = model
    flags = ("--param", "issue=12", "--approve-all", "--print", "--dir", repo.path)
    ran = cli("run", FOLDER / "fix-an-issue.yaml", *flags)
    assert (ran.code, ran.out) == (0, f"{TITLE}\n"), ran.err
    assert calls() == [["issue", "view", "12", "--json", "title,body", ""]]
    asked = [request for request in mock_model.requests if not request.tool_results]
    assert [ISSUE["body"] in request.prompt for request in asked] == [True] * 3
    assert ["haiku" in request.model for request in asked] == [True, False, False]
    assert repo.git("log", "--format=%s", "--name-only", "main..fix/12") == f"{TITLE}\n\nodd.py"
    assert repo.git("status", "--porcelain") == ""


def test_an_issue_that_is_no_bug_is_left_alone(run, scripted, gh, remote, project):
    gh()
    answering(scripted, triage={"bug": False, "title": "A wish"})
    params = {"issue": "12", "test": "true"}
    result = run(FOLDER / "fix-an-issue.yaml", params=params, approve_all=True)
    assert (result.outputs, len(scripted.requests)) == ({"output": "A wish"}, 1)
    assert Repo(project).git("branch") == "* main"


def test_issue_to_pull_request(run, scripted, gh, remote):
    calls = gh()
    answering(scripted, kind="bug", choose=["tests"], verdict={"report": "Fine", "must_fix": ["x"]})
    result = run(FOLDER / "issue-to-pr.yaml", params={"issue": "12", "test": "true"})
    assert (result.error, result.outputs) == (None, {"output": "https://example.com/pull/1"})
    assert (result.nodes["design"].status, reviewed(scripted)) == ("idle", ["logic", "tests"])
    assert "Implement this: [cause] " in scripted.prompts
    assert all("+implement" in each for each in scripted.prompts if each.startswith("Review"))
    assert remote.git("log", "--format=%s", "main..issue/12") == f"Address the review\n{TITLE}"
    assert remote.git("show", "issue/12:a.txt") == "a\nimplement\nmend"
    _, created, commented = calls()
    assert created[4:] == [f"--title={TITLE}", "--body-file", "-", "Closes #12. Fine"]
    assert commented[4] == "See https://example.com/pull/1"


@pytest.mark.parametrize(("chosen", "must_fix"), [([], []), (["docs", "errors"], ["x"])])
def test_a_review_with_optional_reviewers(run, scripted, gh, remote, chosen, must_fix):
    calls = gh()
    answering(scripted, choose=chosen, verdict={"report": "- a finding", "must_fix": must_fix})
    assert run(FOLDER / "review-pr.yaml", params={"pr": "7", "test": "true"}).error is None
    assert reviewed(scripted) == [*chosen, "logic"]
    assert ("review/7" in remote.git("branch")) == bool(must_fix)
    assert calls()[-1] == ["pr", "comment", "7", "--body-file", "-", "- a finding"]


def test_22_stories(run, scripted, gh, remote):
    calls, titles = gh(), [f"Story {number}" for number in range(1, 23)]
    answering(scripted, stories=[{"title": title, "criteria": ["it works"]} for title in titles])
    assert run(FOLDER / "stories.yaml", params={"goal": "A shop", "test": "true"}).error is None
    assert remote.git("log", "--reverse", "--format=%s", "main..stories").splitlines() == titles
    assert remote.git("show", "stories:a.txt").count("implement") == 22
    assert calls()[0][-1].splitlines() == titles


# The nodes of the like workflows in coleam00/Archon at 3d9af974b, .archon/workflows/defaults.
@pytest.mark.parametrize(
    ("path", "steps", "archons"),
    [
        (FOLDER / "issue-to-pr.yaml", 18, {"archon-fix-github-issue": 22}),
        (FOLDER / "review-pr.yaml", 9, {"archon-smart-pr-review": 12}),
        (FOLDER / "stories.yaml", 6, {"archon-ralph-dag": 6}),
        (ENTRIES["interview-to-spec"].path, 5, {"archon-interactive-prd": 8}),
    ],
)
def test_they_need_no_inline_code_and_no_more_steps_than_archons(
    threadle_app, path, steps, archons
):
    def steps_in(file):
        for node in read_workflow(threadle_app, file).nodes:
            if "graphFile" in node.data:
                yield from steps_in(file.parent / node.data["graphFile"])
            elif node.type != "group":
                yield node

    found = list(steps_in(path))
    assert len(found) == steps <= min(archons.values())
    assert {node.type for node in found} <= {
        *("agent-def", "command", "apply-patch", "prompt", "ask", "approval")
    }
    lines = [node.data["line"] for node in found if node.type == "command"]
    assert all(line.startswith(("gh ", "git ", "{{ params.test }}")) for line in lines)
