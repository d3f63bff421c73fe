"""Gates on a diff: on a real terminal, from another one, and through a server."""

# ruff: noqa: F811

import signal

import pytest

from tests.cli.test_terminal import terminal  # noqa: F401
from tests.git.support import checkouts, lines, sh, shout
from tests.graphs import wait_for
from tests.web.served import Server


@pytest.fixture
def race(flow, tmp_path):
    """Two candidates. A comment is a file's name, which goes back to be made in the picked one."""
    for name, line in (("one", 1), ("two", 20)):
        argv = sh(f'{shout(line)}; echo {name} >> "$1"; echo {name} is done', str(tmp_path / "ran"))
        flow.add(name, "command", argv=argv, isolation="worktree", edits=True)
    flow.add("gate", "approval", "one", "two", label="Choose").add("apply", "apply-patch", "gate")
    flow.add("mend", "command", "gate:rejected", argv=["touch", "./{{input}}"], edits=True)
    flow.add("again", "approval", "mend").add("apply-mended", "apply-patch", "again")
    return flow.save(tmp_path / "race.json")


def test_a_race_on_a_terminal(repo, terminal, real_cli):
    real_cli("claude-code"), real_cli("codex")
    params = ("--param", "task=[[write:won.txt]]", "--param", "test=cat won.txt")
    screen = terminal("race-and-pick", *params)
    screen.expect("candidate 1: test [auto] (claude-code)")
    screen.expect("+written by the mock model")
    screen.expect("agent [auto] (claude-code) reports")
    screen.expect("`cat won.txt` passed")
    screen.expect("candidate 2: test [auto-2] (codex)")
    screen.expect(" spent. pick [1-3]", then="4\n")
    assert "won.txt" not in repo.files
    screen.expect("pick [1-3]", then="2\n")
    assert (screen.exit_code(), "won.txt" in repo.files) == (0, True)
    assert "approved: test [auto-2] (codex)" in screen.text


def test_a_comment_on_a_candidate_on_a_terminal(repo, race, terminal):
    screen = terminal(race)
    screen.expect("+LINE 20")
    screen.expect("pick [1-2], [c]omment or [r]eject? ", then="c\n")
    screen.expect("which candidate is it about", then="2\n")
    screen.expect("what should change? ", then="wish\n")
    screen.expect("create mode 100644 wish")
    screen.expect("[a]pprove", then="a\n")
    assert (screen.exit_code(), repo.read("a.txt"), repo.read("wish")) == (0, lines(20), "")


@pytest.mark.parametrize("served", [False, True])
def test_answers_from_another_terminal(repo, race, cli, terminal, threadle_home, tmp_path, served):
    def start_server():
        server = Server(cli, threadle_home, "--no-open", "--port", 0)
        return server, ("--port", server.port)

    def waits_at(node):
        jobs = cli("status", "--json", *where).json
        return [job["id"] for job in jobs if node in [gate["node"] for gate in job["gates"]]]

    server, where = start_server() if served else (None, ())
    if served:
        assert cli("run", race, "--detach", *where).code == 0
    else:
        terminal(race).expect("pick [1-2]")
    (job,) = wait_for(lambda: waits_at("gate"))
    if served:
        server.stop(signal.SIGKILL)
        server, where = start_server()
        wait_for(lambda: waits_at("gate"))
    shown = cli("status", *where).out
    assert all(text in shown for text in ("candidate 2", "+LINE 20", "two is done", "--pick"))
    assert "--pick): 1 (sh), 2 (sh)" in cli("approve", job, *where).err
    assert cli("approve", job, "--pick", 3, *where).code == 2
    assert cli("approve", job, "--pick", 0, *where).code == 2
    assert cli("reject", job, "--pick", 2, "--comment", "wish", *where).code == 0
    wait_for(lambda: waits_at("again"))
    repo.write({"a.txt": lines(5)})
    assert "takes no comment" in cli("reject", job, "--comment", "x", *where).err
    assert cli("approve", job, *where).code == 0
    assert cli("attach", job, *where).code == 0
    assert (repo.read("a.txt"), repo.read("wish")) == (lines(5, 20), "")
    assert sorted((tmp_path / "ran").read_text().split()) == ["one", "two"]
    assert checkouts(threadle_home) == []
    if served:
        server.stop()


def test_an_approval_lapses_when_the_diff_changes(repo, flow, cli, terminal, tmp_path):
    flow.add("a", "command", argv=sh(shout(1)), isolation="worktree", edits=True)
    flow.add("same", "prompt-convert", "a", template="{{input}}").add("gate", "approval", "same")
    path = flow.add("apply", "apply-patch", "gate").save(tmp_path / "flow.json")
    screen = terminal(path)
    screen.expect("[a]pprove")
    screen.process.kill()
    screen.process.wait()
    (job,) = [each["id"] for each in cli("jobs", "--json").json]
    assert "the answer is kept" in cli("approve", job).out
    flow.node("a")["data"]["argv"] = sh(shout(2))
    flow.save(path)
    assert (cli("resume", job).code, repo.read("a.txt")) == (1, lines())
    assert "+LINE 2" in cli("diff", job, "a").out
    cli("approve", job)
    assert (cli("resume", job).code, repo.read("a.txt")) == (0, lines(2))
