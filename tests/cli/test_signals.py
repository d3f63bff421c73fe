import signal

import pytest

from tests.graphs import wait_for
from tests.providers.calls import working_in
from threadle.store.journal.jobs import Journal


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_whole_tree(cli, real_cli, flow, saved, threadle_home, number):
    real = real_cli("claude-code")
    flow.prompt("p", "[[shell:nohup sleep 311 >/dev/null 2>&1 & sleep 312]]").settings(ply=1)
    for name in ("first", "queued"):
        flow.agent(name, "p", model=real.model, access="edit", allowedTools=["Bash"])
    process = cli.start(
        "run", flow.add("d", "delay", "p", ms=300_000).save(), "--dir", real.project
    )
    wait_for(lambda: {"sleep 311", "sleep 312"} <= set(working_in(real.project)))
    process.send_signal(number)
    _, err = process.communicate(timeout=60)
    assert (process.returncode, err) == (128 + number, "✗ run cancelled\n")
    assert working_in(real.project) == []
    (document,) = saved().values()
    assert [node["status"] for node in document["nodes"]] == ["success", "idle", "idle", "idle"]
    with Journal(threadle_home) as journal:
        (job,) = journal.recent_jobs()
    assert (job.status, job.data["spend"]["calls"]) == ("cancelled", 1)
    assert job.data["spend"]["usd"] > 0
