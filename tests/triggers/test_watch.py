"""`threadle run --watch`, in a real process."""

import json
import signal
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
import trio

import threadle
from tests.git.support import Repo
from tests.graphs import wait_for
from threadle.actions.frontend import Frontend
from threadle.engine.preflight import Preflight
from threadle.testing.mock_model import Reply
from threadle_triggers import rerunning
from threadle_triggers.changes import MOST_LAPS


class Watching:
    """Its log lies in the project, as it does after `> log`."""

    def __init__(self, cli, *args):
        with Path("log").open("w") as log:
            self.process = cli.start(
                *("run", *args, "--watch"),
                stdout=log,
                stderr=log,
                # As a script's `&` leaves it.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_IGN),
            )

    @property
    def log(self):
        return Path("log").read_text()

    def rests(self, times):
        wait_for(lambda: self.log.count("watching for") >= times or self.process.poll() is not None)
        assert self.log.count("watching for") == times, self.log


def test_it_follows_content_but_not_its_own_edits(cli, flow):
    subprocess.run(["git", "init", "-q"], check=True)
    Path("dirty").write_text("good")
    command = ["sh", "-c", "echo ran >>count; grep good dirty"]
    watch = Watching(cli, flow.prompt("p", "go").add("c", "command", "p", argv=command).save())
    watch.rests(1)
    assert "count changed during the run" in watch.log
    Path("dirty").write_text("good")
    Path(".git/index").write_text("half written")
    wait_for(lambda: "will keep trying" in watch.log)
    Path(".git/index").unlink()
    time.sleep(2.5)
    watch.rests(1)
    Path("dirty").write_text("bad!")
    watch.rests(2)
    assert watch.log.count("✓ done") == 2
    Path("dirty").write_text("good")
    watch.rests(3)
    watch.process.send_signal(signal.SIGINT)
    assert watch.process.wait(60) == 130
    assert (watch.log.count("✓ done"), Path("count").read_text()) == (3, "ran\n" * 4)


@pytest.mark.parametrize("in_git", [True, False])
def test_each_save_during_a_command_starts_another_run(cli, flow, project, tmp_path, in_git):
    Path("a.txt").write_text("one")
    Path("b.txt").touch()
    if in_git:
        Repo(project).git("init", "-q")
        Repo(project).commit({"a.txt": "one", "b.txt": ""})
    (seen := tmp_path / "seen").touch()
    script = 'echo $(cat *.txt) >>"$1/seen"; echo >>report; until rm "$1/go"; do sleep 0.1; done'
    watch = Watching(
        cli, flow.add("c", "command", argv=["sh", "-c", script, "-", str(tmp_path)]).save()
    )
    saves = [
        lambda: Path("a.txt").write_text("two"),
        lambda: Path("a.txt").write_text("one"),
        lambda: Path("c.txt").write_text("+new"),
        Path("b.txt").unlink,
        lambda: None,
    ]
    for runs, save in enumerate(saves, 1):
        wait_for(lambda runs=runs: len(seen.read_text().split()) == runs)
        save()
        (tmp_path / "go").touch()
    watch.rests(1)
    assert seen.read_text().split() == ["one", "two", "one", "one+new", "one+new"]
    assert "in a row" not in watch.log


@pytest.mark.parametrize("provider", ["claude-code", "opencode"])
def test_what_an_agents_tools_wrote_starts_no_run_but_a_save_beside_it_does(
    real_cli, mock_model, cli, flow, monkeypatch, provider
):
    def model(request):
        if request.tool_results:
            Path("saved").write_text("the user's")
            return "done"
        path = str(Path(f"own-{time.time_ns()}").absolute())
        if provider == "opencode":
            return Reply(tool=("write", {"filePath": path, "content": "x"}))
        return Reply(tool=("Write", {"file_path": path, "content": "x"}))

    agent = real_cli(provider)
    monkeypatch.chdir(agent.project)
    mock_model.script = model
    flow.prompt("p", "go").agent("a", "p", provider=provider, model=agent.model, access="edit")
    watch = Watching(cli, flow.save())
    wait_for(lambda: "watching for" in watch.log or watch.process.poll() is not None, within=300)
    assert "the project (saved) has changed" in watch.log
    assert (watch.log.count("✓ done"), len(list(Path().glob("own-*")))) == (2, 2)


def test_a_save_before_the_run_edits_starts_another(calls, cli, flow):
    subprocess.run(["git", "init", "-q"], check=True)
    Path(".gitignore").write_text("calls\nhold-*\n")
    flow.prompt("p", "go").agent("a", "p", access="read")
    flow.add("c", "command", "a", argv=["sh", "-c", "echo ran >>count"])
    calls.hold("go")
    watch = Watching(cli, flow.save())
    calls.pid_of("go")
    Path("saved").touch()
    calls.release("go")
    watch.rests(1)
    assert Path("count").read_text() == "ran\n" * 2


def test_what_worktree_setup_writes_starts_no_run(calls, cli, flow, project):
    Repo(project).git("init", "-q")
    Repo(project).commit({".gitignore": "calls\n"})
    cli("config", "worktreeSetup", json.dumps(["sh", "-c", 'echo >>"$THREADLE_SOURCE_DIR/set-up"']))
    flow.prompt("p", "go").agent("a", "p", access="edit", isolation="worktree")
    watch = Watching(cli, flow.save())
    watch.rests(1)
    assert (watch.log.count("✓ done"), "changed during the run" in watch.log) == (1, True)


def test_a_hook_that_writes_in_each_run_does_not_keep_it_going(real_cli, cli, flow, monkeypatch):
    claude = real_cli("claude-code")
    monkeypatch.chdir(claude.project)
    hooks = {"Stop": [{"hooks": [{"type": "command", "command": "echo >>hooked"}]}]}
    Repo(claude.project).commit({".claude/settings.json": json.dumps({"hooks": hooks})})
    cli("config", f"trustedFolders.{claude.project}", "true")
    flow.prompt("p", "go").agent("a", "p", provider="claude-code", access="read")
    watch = Watching(cli, flow.save())
    wait_for(lambda: "watching for" in watch.log or watch.process.poll() is not None, within=300)
    assert (watch.log.count("✓ done"), "in a row" in watch.log) == (MOST_LAPS, True)


def test_a_run_is_planned_once(threadle_app, flow, monkeypatch):
    plans, plan = [], Preflight.plan
    monkeypatch.setattr(Preflight, "plan", lambda *args: plans.append(1) or plan(*args))
    command = SimpleNamespace(app=threadle_app, option=lambda name: False)
    command.drive = lambda action: int(trio.run(action, Frontend()).status == "failed")
    file = flow.add("c", "command", argv=["false"]).save()
    assert (rerunning.watch(command, str(file), threadle.RunOptions()), len(plans)) == (1, 1)


def test_a_changed_graph_is_confirmed_again(calls, cli, flow, tmp_path):
    flow.prompt("p", "one").agent("a", "p", access="full")
    watch = Watching(cli, flow.save(file := tmp_path / "flow.json"), "--accept-imported")
    watch.rests(1)
    flow.node("p")["data"]["text"] = "two"
    flow.save(file)
    watch.rests(2)
    assert "not yet confirmed" in watch.log
    file.write_text("{")
    watch.rests(3)
    del flow.node("a")["data"]["access"]
    flow.save(file)
    watch.rests(4)
    assert calls.started == ["one", "two"]


@pytest.mark.parametrize("flags", [("--max-spend", "0.015"), ()])
def test_the_limit_covers_the_whole_watch(calls, cli, flow, save, flags):
    flow.prompt("p", "go").agent("a", "p").output("out", "a")
    watch = Watching(cli, save(flow if flags else flow.settings(spendTripwireUsd=0.015)), *flags)
    watch.rests(1)
    Path("new").touch()
    assert watch.process.wait(60) == 1
    assert "the watch has ended" in watch.log
    assert "spend ceiling $0.005" in watch.log


def test_ctrl_c_in_a_run_ends_the_watch(calls, cli, flow):
    watch = Watching(cli, flow.prompt("p", "go").agent("a", "p").save())
    watch.rests(1)
    calls.hold("go")
    wait_for(lambda: len(calls.started) == 2)
    watch.process.send_signal(signal.SIGINT)
    assert watch.process.wait(60) == 130
    watch.rests(1)


@pytest.mark.parametrize("flag", ["--detach", "--ephemeral", "--json"])
def test_what_it_cannot_go_with(cli, flag):
    ran = cli("run", "hello-wire", "--watch", flag)
    assert (ran.code, "cannot go with" in ran.err) == (2, True)
