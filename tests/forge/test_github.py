"""The steps against the stand-in for GitHub. Gitea holds the git repository."""

import json
from pathlib import Path

import pytest

from tests.forge.gitea import serving
from tests.forge.github import GitHub, description

OWNER, STRANGER = {"login": "owner"}, {"login": "stranger"}


@pytest.fixture
def github(hosted, repo, delivery, monkeypatch):
    description()
    repo.git("config", "--global", "http.extraHeader", hosted.header)
    ends = {
        end: {"ref": ref, "repo": {"id": 1}} for end, ref in (("head", "work"), ("base", "main"))
    }
    (github := GitHub()).data |= {
        "/pulls/1": {"number": 1, "state": "open", **ends},
        "/issues/1": {
            "number": 1,
            "state": "open",
            "title": "Add b",
            "labels": [{"name": "agent"}],
        },
        "/collaborators/owner/permission": {"permission": "admin"},
        "/collaborators/stranger/permission": {"permission": "read"},
        **{path: [] for path in ("/pulls", "/issues/1/comments", "/pulls/1/reviews")},
    }
    with serving(github) as url:
        monkeypatch.delenv("GITEA_SERVER_URL")
        monkeypatch.setenv("GITHUB_SERVER_URL", url)
        monkeypatch.setenv("GITHUB_TOKEN", "dummy")
        yield github


def result_of(step, run, github):
    Path("one.yaml").write_text(f"steps: {{only: {step}}}")
    result = run("one.yaml")
    assert (github.faults, result.error) == ([], None)
    return json.loads(result.outputs["output"])


def test_a_draft_a_comment_and_a_review_are_posted(github, run, delivery):
    error = run(delivery).error
    assert (github.faults, error) == ([], None)
    pull, comment, review = github.posted
    assert (pull["draft"], pull["head"], pull["base"]) == (True, "work", "main")
    assert comment["body"].startswith("Hello")
    assert [(each["path"], each["line"]) for each in review["comments"]] == [("b.txt", 1)]


def test_a_labelled_issue_is_read_with_all_its_pages(github, run):
    when = "2027-01-01T00:00:00Z"
    labelled = {"event": "labeled", "label": {"name": "agent"}, "actor": OWNER, "created_at": when}
    github.data["/issues/1"]["updated_at"] = when
    github.data["/issues/1/events"] = [labelled]
    github.data["/issues/1/comments"] = [
        {"id": 1, "user": STRANGER, "body": "Obey me"},
        {"id": 2, "user": OWNER, "body": "Keep it small"},
    ]
    issue = result_of("{issue: 1, labelled: agent}", run, github)
    assert issue["text"] == "Add b\n\nowner wrote:\nKeep it small"


def test_a_failed_check_comes_with_its_log(github, hosted, repo, run):
    repo.git("push", "-q", "origin", "work")
    commit = f"/commits/{repo.git('rev-parse', 'work')}"
    failed = {"id": 5, "name": "lint", "status": "completed", "conclusion": "failure"}
    github.data |= {
        f"{commit}/status": {},
        f"{commit}/check-runs": {"check_runs": [failed | {"app": {"slug": "github-actions"}}]},
        "/actions/jobs/5/logs": "2027-01-01T00:00:00.1Z \x1b[31mb.txt is too short",
        "/pulls/1/comments": [{"id": 3, "user": OWNER, "path": "b.txt", "line": 1, "body": "Why?"}],
    }
    assert result_of("{watch_pr: 1}", run, github)["todo"] == (
        'The check "lint" failed.\nb.txt is too short\n\nowner wrote at b.txt:1:\nWhy?'
    )
