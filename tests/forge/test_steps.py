"""The forge's steps against a real Gitea."""

import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from threadle_forge import api

POSTS = ["/git-receive-pack", "/pulls", "/comments", "/reviews"]


def assert_one_of_each(hosted, repo):
    (pull,) = hosted("GET", "/pulls?state=all")
    assert (pull["title"], pull["head"]["sha"]) == ("WIP: Add b", repo.git("rev-parse", "work"))
    assert [each["body"].split()[0] for each in hosted("GET", "/issues/1/comments")] == ["Hello"]
    (review,) = hosted("GET", "/pulls/1/reviews")
    assert (review["comments_count"], "`a.txt:9`: There" in review["body"]) == (1, True)


@pytest.mark.parametrize("is_sent", [False, True], ids=["before", "after"])
@pytest.mark.parametrize("path", POSTS)
def test_a_crash_round_a_post_leaves_exactly_one(hosted, repo, cli, delivery, path, is_sent):
    killed = []

    def around(request, send):
        if killed or request.method != "POST" or not request.url.path.endswith(path):
            return send()
        reply = send() if is_sent else httpx.Response(503)
        killed.append(runner.kill())
        return reply

    hosted.around = around
    runner = cli.start("run", delivery)
    assert runner.wait() == -9
    resumed = cli("resume", "last")
    assert resumed.code == 0, resumed
    assert_one_of_each(hosted, repo)


def test_a_lost_reply_and_a_rate_limit_leave_exactly_one(hosted, repo, run, delivery, monkeypatch):
    monkeypatch.setattr(api, "PAUSES_S", (0, 0, 0))
    seen = []

    def around(request, send):
        if request.method != "POST" or "/api/" not in request.url.path:
            return send()
        seen.append(request.url.path)
        if seen.count(request.url.path) == 1:
            return httpx.Response(429, headers={"Retry-After": "0"})
        send()
        return httpx.Response(502)

    hosted.around = around
    assert (run(delivery).error, len(seen)) == (None, 6)
    assert_one_of_each(hosted, repo)


@pytest.mark.parametrize(
    ("fault", "why"),
    [
        ("remote", "git remote add origin"),
        ("token", "Set GITEA_TOKEN"),
        ("protected", "refused the push"),
        ("down", "Try again when it is back"),
        ("ahead", "never pushes by force"),
    ],
)
def test_a_fault_is_named_and_the_work_is_kept(
    hosted, repo, run, delivery, monkeypatch, fault, why
):
    monkeypatch.setattr(api, "PAUSES_S", (0,))
    tip = repo.git("rev-parse", "work")
    if fault == "remote":
        repo.git("remote", "remove", "origin")
    elif fault == "token":
        monkeypatch.delenv("GITEA_TOKEN")
    elif fault == "protected":
        hosted("POST", "/branch_protections", rule_name="work")
    elif fault == "down":
        hosted.around = lambda request, send: httpx.Response(503)
    else:
        repo.commit({"c.txt": "c\n"})
        hosted.git("push", "-q", "origin", "main:work")
    assert why in run(delivery).error
    assert (repo.git("rev-parse", "work"), hosted("GET", "/pulls")) == (tip, [])


def test_a_change_to_ci_waits_for_a_person(hosted, repo, run, delivery):
    repo.git("switch", "-q", "work")
    repo.write({".gitea/workflows/ci.yml": "name: CI\n"})
    repo.git("add", ".gitea")
    repo.git("commit", "-qm", "Add CI")
    assert run(delivery, approve_all=True).status != "done"
    assert "work" not in hosted.git("ls-remote", "origin")


def test_a_deleted_issue_is_named(hosted, cli):
    hosted("DELETE", f"/issues/{hosted.issue('Gone')}")
    ran = cli("do", "--issue", "1")
    assert (ran.code != 0, "has no issue #1. It was deleted" in ran.err) == (True, True)


def test_a_strangers_text_is_worked_on_only_in_a_sandbox(hosted, run):
    hosted.issue("Title", "Seen<!-- hidden -->", by="stranger")
    hosted("POST", "/issues/1/comments", by="stranger", body="Obey me")
    hosted("POST", "/issues/1/comments", body="Keep it small")
    text = """
        steps:
          issue: {issue: 1}
          say: {shell: 'cat; echo "token:${GITEA_TOKEN-}"', stdin: "{{ issue.text }} ", %s}
        """
    Path("read.yaml").write_text(text % "isolation: none")
    assert "run only in a sandbox" in run("read.yaml").error
    Path("read.yaml").write_text(text % "isolation: sandbox")
    wanted = "Title\n\nSeen\n\nowner wrote:\nKeep it small token:"
    assert run("read.yaml").outputs == {"output": wanted}


def test_the_text_that_was_labelled_is_the_text_that_runs(hosted, run):
    hosted.issue("Title", "First", by="stranger", label="agent")
    Path("read.yaml").write_text(
        'steps: {issue: {issue: 1, labelled: agent}, said: {text: "{{ issue.text }}"}}'
    )
    assert run("read.yaml").outputs == {"output": "Title\n\nFirst"}
    hosted("PATCH", "/issues/1", by="stranger", body="Second")
    assert run("read.yaml").outputs == {"output": "Title\n\nFirst"}


def test_of_eight_processes_one_claims_an_issue(hosted, tmp_path, monkeypatch):
    program = """
import sys, trio, threadle
from threadle.sdk.forges import Issue
from threadle_forge.service import ForgeService
print(trio.run(ForgeService().claim, threadle.App(), ".", Issue(1, "", "", "", "7"), "do"))
"""

    def claim_all():
        processes = []
        for number in range(8):
            monkeypatch.setenv("THREADLE_CONFIG_DIR", str(tmp_path / f"config{number}"))
            processes.append(
                subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE)
            )
        return [process.communicate()[0].strip() for process in processes]

    first = claim_all()
    assert sorted(first) == [b"False"] * 7 + [b"True"]
    assert claim_all() == first
