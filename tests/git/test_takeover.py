"""`threadle takeover` opens a step's session in its worktree, and a resume keeps the edits."""

import os
import shutil
import signal
from pathlib import Path

import pytest

from tests.graphs import wait_for
from threadle.testing.mock_model import WRITTEN, Reply

FLOW = """
name: Fix
defaults: {provider: claude-code}
steps:
  fix: {agent: "[[write:half.txt]]", access: edit, isolation: worktree}
  test: {run: test -e mine.txt}
  land: {apply: {}}
"""


@pytest.fixture
def workflow(real_cli, repo, tmp_path, monkeypatch):
    """An interactive `claude` notes where it was opened, edits, and runs `$THEN`."""
    real_cli("claude-code")
    (folder := tmp_path / "bin").mkdir()
    (folder / "claude").write_text(
        f'#!/bin/sh\n[ "$1" = --resume ] || exec {shutil.which("claude")} "$@"\n'
        f'echo "$2 $(ls half.txt)" > {tmp_path}/opened; echo mine > mine.txt; eval "$THEN"\n'
    )
    (folder / "claude").chmod(0o755)
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    (path := tmp_path / "flow.yaml").write_text(FLOW)
    return str(path)


def applied():
    return Path("half.txt").read_text(), Path("mine.txt").read_text()


@pytest.mark.parametrize("then", ["", "kill -9 $PPID"])
def test_a_finished_step_takes_the_edits_at_no_cost(workflow, cli, mock_model, monkeypatch, then):
    assert cli("run", workflow).code == 1
    paid = len(mock_model.requests)
    monkeypatch.setenv("THEN", then)
    assert cli("takeover", "last").code == (-signal.SIGKILL if then else 0)
    assert not Path("mine.txt").exists()
    assert cli("resume", "last").code == 0
    assert (applied(), len(mock_model.requests)) == ((WRITTEN, "mine\n"), paid)


def test_a_failed_step_names_its_session_and_goes_on_in_it(workflow, cli, mock_model, tmp_path):
    mock_model.script = lambda asked: Reply(status=400) if mock_model.requests[1:] else None
    failed = cli("run", workflow, "--json")
    session = failed.json["sessions"]["fix"]
    assert f"{session}: threadle takeover {failed.json['jobId']} fix" in failed.err
    assert cli("takeover", "last", "fix").code == 0
    assert (tmp_path / "opened").read_text() == f"{session.partition(':')[2]} half.txt\n"
    mock_model.script = lambda asked: Reply("It is done.")
    assert cli("resume", "last").code == 0
    assert applied() == (WRITTEN, "mine\n")
    assert "You were interrupted" in str(mock_model.requests[-1].body)


def test_a_running_job_is_stopped_first(workflow, cli, mock_model):
    mock_model.script = lambda asked: Reply(delay_s=60) if mock_model.requests[1:] else None
    runner = cli.start("run", workflow)
    wait_for(lambda: mock_model.requests[1:])
    wrong = cli("takeover", "last", "test")
    assert ('only at "fix"' in wrong.err, runner.poll()) == (True, None)
    assert "■ stopped" in cli("takeover", "last").out
    assert runner.wait() == 1
    mock_model.script = lambda asked: Reply("It is done.")
    assert cli("resume", "last").code == 0
    assert applied() == (WRITTEN, "mine\n")


def test_a_sandboxs_files_are_not_opened_outside(workflow, cli, tmp_path):
    cli("run", workflow, "--sandbox")
    assert "worked in a sandbox" in cli("takeover", "last").err
    assert not (tmp_path / "opened").exists()
