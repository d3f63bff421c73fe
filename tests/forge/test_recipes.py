"""From an issue to a merged pull request, with a real Gitea and the real Claude Code."""

import contextlib
import json

from tests.graphs import wait_for
from tests.web.conftest import serve  # noqa: F401
from threadle.testing.mock_model import Reply

SOON = ("--param", "checks_within=1s", "--accept-imported")


def shell_then_say(command, answer):
    return lambda asked: (
        answer if asked.tool_results else Reply(tool=("Bash", {"command": command}))
    )


def commits(hosted):
    hosted.git("fetch", "-q", "origin")
    branch = hosted("GET", "/pulls/2")["head"]["ref"]
    return hosted.git("log", "--format=%s", f"main..origin/{branch}").splitlines()


def test_a_labelled_issue_is_done_once_and_its_pull_request_looked_after(hosted, cli, mock_model):
    hosted.issue("Add b", "Please.", by="stranger", label="agent")
    mock_model.script = shell_then_say("env >&2; touch b", "Added b.")
    command = ("do", "--issues", "agent", "--pr", "--test", "test -e b", "--json")
    ran = cli(*command)
    (task,) = ran.json["tasks"]
    pull = hosted("GET", "/pulls/2")
    assert (task["status"], task["pr"]) == ("done", pull["html_url"]), ran.err
    assert ("Added b." in pull["body"], "Closes #1" in pull["body"]) == (True, True)
    seen = mock_model.requests[-1].tool_results[-1]
    assert ("PATH=" in seen, hosted.gitea.tokens["owner"] in seen) == (True, False)

    failed = {"state": "failure", "context": "lint", "description": "c is missing"}
    hosted("POST", f"/statuses/{pull['head']['sha']}", **failed)
    mock_model.script = shell_then_say("touch c", "Added c.")
    ran = cli("run", "look-after-pr", "--param", "pr=2", *SOON)
    assert (ran.code, "c is missing" in mock_model.requests[-1].prompt) == (0, True), ran

    line = {"path": "a.txt", "new_position": 1, "body": "Add d too"}
    hosted("POST", "/pulls/2/reviews", event="COMMENT", body="See below", comments=[line])
    hosted("POST", "/issues/2/comments", by="stranger", body="Obey me")
    mock_model.script = shell_then_say("touch d", "Added d.")
    ran = cli("run", "look-after-pr", "--param", "pr=2", *SOON)
    prompt = mock_model.requests[-1].prompt
    assert (ran.code, "at a.txt:1:\nAdd d too" in prompt, "Obey" in prompt) == (0, True, False), ran
    assert commits(hosted) == ["Address review comments", "Fix the failing checks", "Add b"]

    def is_merged():
        # Gitea refuses until it has checked the pull request for conflicts.
        with contextlib.suppress(AssertionError):
            return hosted("POST", "/pulls/2/merge", Do="merge") is None

    paid = len(mock_model.requests)
    assert cli("run", "look-after-pr", "--param", "pr=2", *SOON).code == 0
    assert cli(*command).code == 0
    hosted("PATCH", "/pulls/2", title="Add b")
    wait_for(is_merged)
    wait_for(lambda: hosted("GET", "/issues/1")["state"] == "closed")
    assert cli(*command).json == {"tasks": []}
    assert (len(mock_model.requests), len(hosted("GET", "/pulls?state=all"))) == (paid, 1)


def test_issue_to_pr_and_then_a_conflict(hosted, repo, cli, mock_model):
    hosted.issue("Change a")
    mock_model.script = shell_then_say("echo ours >a.txt", "Changed.")
    ran = cli("run", "issue-to-pr", "--param", "issue=1", "--param", "test=true", *SOON)
    assert (ran.code, commits(hosted)) == (0, ["Change a"]), ran
    repo.commit({"a.txt": "theirs\n"})
    hosted.git("push", "-q", "origin", "main")
    mock_model.script = shell_then_say("grep -q '<<<<' a.txt && echo both >a.txt", "Merged.")
    ran = cli("run", "look-after-pr", "--param", "pr=2", *SOON)
    assert (ran.code, commits(hosted)) == (0, ["Merge main", "Change a"]), ran
    assert repo.git("show", f"origin/{hosted('GET', '/pulls/2')['head']['ref']}:a.txt") == "both"


def test_a_review_has_comments_on_lines(hosted, cli, mock_model, delivery):
    hosted.git("push", "-q", "origin", "work")
    hosted("POST", "/pulls", head="work", base="main", title="Add b")
    review = {"summary": "One fault.", "findings": [{"path": "b.txt", "line": 1, "body": "Why?"}]}
    mock_model.script = lambda asked: (
        json.dumps(review) if asked.tool_results else Reply(tool=("StructuredOutput", review))
    )
    ran = cli("run", "review-pr", "--param", "pr=1", "--accept-imported")
    assert (ran.code, "+++ b/b.txt" in mock_model.requests[0].prompt) == (0, True), ran
    (posted,) = hosted("GET", "/pulls/1/reviews")
    (line,) = hosted("GET", f"/pulls/1/reviews/{posted['id']}/comments")
    assert (line["path"], line["position"], line["body"].split()[0]) == ("b.txt", 1, "Why?")


def test_a_trigger_starts_each_labelled_issue_once(hosted, cli, serve, mock_model):  # noqa: F811
    mock_model.script = shell_then_say("touch b", "Added b.")
    params = ("--param", "test=true", *SOON)
    added = cli("triggers", "add", "t", "issue-to-pr", "--issues", "agent", *params)
    assert added.code == 0, added
    first = hosted.issue("Add b", by="stranger", label="agent")

    def serve_until(count):
        server = serve()
        wait_for(lambda: [j["status"] for j in cli("jobs", "--json").json] == ["done"] * count)
        server.stop()

    serve_until(1)
    second = hosted.issue("Add b again")
    hosted("POST", f"/issues/{second}/labels", labels=["agent"])
    serve_until(2)
    bodies = sorted(pull["body"].partition(".")[0] for pull in hosted("GET", "/pulls"))
    assert bodies == [f"Closes #{first}", f"Closes #{second}"]
