"""A disk that takes no writes, and processes that share a config dir."""

import json
import resource

import pytest

from tests.stored.releases import contents
from threadle.errors import JournalError
from threadle.store.journal import jobs
from threadle.store.journal.jobs import Journal


def no_writes():
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))


@pytest.fixture
def hello(flow):
    return flow.prompt("p", "hi").output("out", "p").save()


def test_jobs_can_still_be_looked_at_and_nothing_is_lost(cli, hello, threadle_home):
    job = cli("run", hello, "--json").json["jobId"]
    (threadle_home / "settings.json").write_text("{}")
    before = contents(threadle_home)
    assert [row["id"] for row in cli("jobs", "--json", preexec_fn=no_writes).json] == [job]
    assert cli("logs", job, preexec_fn=no_writes).code == 0
    for words in (["run", hello], ["config", "maxAgentCalls", "3"], ["import", hello]):
        ran = cli(*words, preexec_fn=no_writes)
        assert (ran.code, str(threadle_home) in ran.err) == (1, True), ran.err
    assert {name: held for name, held in contents(threadle_home).items() if held} == before


def test_a_reader_catches_up_once_there_is_room(run, hello, threadle_home, monkeypatch):
    def full(path):
        raise JournalError("full")

    run(hello)
    with monkeypatch.context() as patch:
        patch.setattr(jobs, "connect", full)
        reader = Journal(threadle_home)
        assert len(reader.recent_jobs()) == 1
    run(hello)
    with reader:
        assert len(reader.recent_jobs()) == 2


def test_pruning_gives_the_space_back_and_keeps_what_another_job_shares(
    run, flow, cli, threadle_home
):
    flow.prompt("shared", "s" * 5000).output("out", "shared")
    for number in range(600):
        flow.prompt(f"p{number}", f"secret {number} " * 300)
    run(flow)
    kept = type(flow)().prompt("shared", "s" * 5000).add("n", "data", "shared", valueType="int")
    failed = run(kept)
    assert (threadle_home / "journal.db").stat().st_size > 3_000_000
    assert "removed 1 job" in cli("prune", "--older-than", "0").out
    journal = (threadle_home / "journal.db").read_bytes()
    assert (len(journal) < 200_000, b"secret" in journal) == (True, False)
    with Journal(threadle_home) as own:
        values = [event.data.get("value") for event in own.events(own.job(failed.job_id))]
    assert {"text": "s" * 5000} in values


def test_processes_that_start_together_on_one_graph(cli, hello, threadle_home):
    runs = [cli.start("run", hello, "--json") for _ in range(4)]
    edits = [cli.start("config", f"prices.m{n}", '{"input": 0, "output": 0}') for n in range(3)]
    results = [json.loads(run.communicate()[0]) for run in runs]
    assert [edit.wait() for edit in edits] == [0] * 3
    assert [result["outputs"] for result in results] == [{"out": "hi"}] * 4
    (copy,) = (threadle_home / "graphs").glob("*.json")
    assert json.loads(copy.read_text())["nodes"][1]["data"]["content"] == "hi"
    assert len(cli("jobs", "--json").json) == 4
    assert len(cli("config", "prices", "--json").json) == 3
