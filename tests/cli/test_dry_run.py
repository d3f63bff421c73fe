import subprocess
import sys

WATCHED = """
import os, sys
import trio  # On import it runs ldconfig.
from threadle.__main__ import main

def audit(event, arguments):
    if event in ("subprocess.Popen", "os.fork", "os.posix_spawn", "os.exec", "os.system"):
        os.write(2, f"started: {arguments}".encode())

sys.addaudithook(audit)
main()
"""


def test_it_runs_with_no_cli_and_starts_no_process(flow):
    flow.prompt("p", "task").agent("a", "p", provider="claude-code", access="full")
    flow.agent("b", "a", provider="codex", model=None).agent("c", "b").output("out", "c")
    argv = [sys.executable, "-c", WATCHED, "run", flow.save(), "--dry-run"]
    ran = subprocess.run(argv, capture_output=True, encoding="utf-8", timeout=60)
    assert (ran.returncode, ran.stderr) == (0, "")
    assert "· dry run: no agent is called" in ran.stdout
    assert "⇤ output: [dry run]" in ran.stdout
    assert 'node "b" has no model' in ran.stdout


def test_it_overwrites_no_result(main, flow, scripted, saved):
    path = flow.prompt("p", "x").agent("a", "p").output("out", "a").save()
    graph_id = main("run", path, "--json").json["graphId"]
    before = saved()
    for target in (path, graph_id, flow.prompt("more", "y").save()):
        result = main("run", target, "--dry-run", "--json").json
        assert (result["status"], result["rehearsal"], result["spend"]["usd"]) == ("done", True, 0)
    assert (saved(), len(scripted.requests)) == (before, 1)


def test_it_confirms_nothing(main, flow):
    path = flow.prompt("p", "x").agent("a", "p", access="full").save()
    assert main("run", path, "--dry-run").code == 0
    assert "not yet confirmed" in main("run", path).err
