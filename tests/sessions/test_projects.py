"""A call is booked to the project in which its agent worked."""

import subprocess
from pathlib import Path

import pytest

from tests.graphs import Flow
from tests.sessions.stores import Transcript, now, outputs
from threadle_sessions.usage import usage


@pytest.fixture
def other(tmp_path):
    """A repository that is not the current directory."""
    (path := tmp_path / "other").mkdir()
    git = ["git", "-C", path, "-c", "user.name=a", "-c", "user.email=a@example.com"]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-qm", "first", "--allow-empty"], check=True)
    return path


def test_a_continued_session_is_booked_to_its_own_project(run, flow, stored, threadle_app, other):
    Transcript("old", other).user("hi").answer("a", 1)
    stored.usd = 0.5
    flow.prompt("p", "go on")
    flow.add("s", "session", "p", ref={"provider": "scripted", "sessionId": "old"})
    assert run(flow).status == "done"
    assert outputs(usage(threadle_app, "project")) == {str(other): 21}


def test_work_in_a_worktree_is_booked_to_the_project(run, ask, stored, threadle_app, other):
    """So is a run that was started there, and a turn that is added by hand."""
    worktrees = []

    def work(request, emit):
        worktrees.append(request.directory)
        session = f"session-{len(worktrees)}"
        Transcript(session, request.directory, time=now()).user("hi").answer(session, 1)
        Path(request.directory, "new.txt").write_text("new")
        return "done"

    stored.script = work
    isolated = Flow().prompt("p", "hi").agent("a", "p", isolation="worktree", access="edit")
    assert run(isolated, directory=other).status == "done"
    assert worktrees != [str(other)]
    Path(worktrees[0]).mkdir(parents=True, exist_ok=True)
    assert run(ask, directory=worktrees[0]).status == "done"
    Transcript("session-1", worktrees[0], time=now() + 5000).user("by hand").answer("later", 10)
    assert outputs(usage(threadle_app, "project")) == {str(other): 12}
