import contextlib
import re
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest

from threadle import Log, ThreadleError
from threadle.store.events import event_from
from threadle.store.journal.jobs import Journal
from threadle.store.journal.writer import JobWriter


@pytest.fixture
def journal(threadle_home):
    with Journal(threadle_home) as journal:
        yield journal


@pytest.fixture
def job(journal):
    return journal.begin(journal.new_job_id(), "g", {"label": "\ud800"}, {"graph": "{}"})


@pytest.fixture
def writer(journal, job):
    with contextlib.closing(JobWriter(journal.path, job)) as writer:
        yield writer


def query(journal, sql):
    with contextlib.closing(sqlite3.connect(journal.path)) as db:
        return db.execute(sql).fetchall()


def test_a_running_job_without_an_owner_is_interrupted(journal, job):
    assert re.fullmatch(r"job_[0-9a-z]+_\d+", job.id)
    with journal.owning(job.id) as owned, journal.owning(job.id) as rival:
        assert (owned, rival, journal.job(job.id)) == (True, False, job)
    assert journal.job(job.id).status == "interrupted"


def test_an_unknown_job(journal):
    with pytest.raises(ThreadleError, match='there is no job "nope"'):
        journal.job("nope")


async def test_events_come_back_in_order_from_a_cursor(journal, job, writer):
    lines = [*map(str, range(2500)), "\0\ud800", "\ud800" * 5000]
    for line in lines:
        writer.event(Log(line))
    await writer.flush()
    events = journal.events(job)
    assert [event.data["line"] for event in events] == lines
    assert journal.events(job, after=events[9].id, limit=2) == events[10:12]


async def test_a_large_value_is_stored_once(journal, job, writer):
    for key, text in (("a", "x" * 9000), ("b", "y" * 9000), ("c", "x" * 9000)):
        writer.record("step", key, {"text": text})
    writer.record("step", "b", None)
    await writer.flush()
    assert journal.records(job, "step") == {key: {"text": "x" * 9000} for key in "ac"}
    assert query(journal, "SELECT count(*) FROM blobs WHERE instr(content, x'78')") == [(1,)]


async def test_nothing_is_written_after_a_write_has_failed(journal, job, writer):
    for data in ({"value": object()}, {"value": "fine"}):
        writer.record("step", "a", data)
        with pytest.raises(ThreadleError, match="cannot be stored as JSON"):
            await writer.flush()
    assert journal.records(job, "step") == {}


def test_the_first_answer_wins(journal, job):
    assert [journal.leave_answer(job, "gate", {"n": n}) for n in (1, 2)] == [True, False]
    assert journal.record(job.id, "answer", "gate") == {"n": 1}


def test_first_runs_can_meet(threadle_home):
    def begin(_):
        with Journal(threadle_home) as journal:
            return journal.begin(journal.new_job_id(), "g", {}, {}).id

    with ThreadPoolExecutor(6) as pool:
        ids = set(pool.map(begin, range(6)))
    with Journal(threadle_home) as journal:
        assert {job.id for job in journal.recent_jobs()} == ids
        assert (len(ids), journal.path.stat().st_mode & 0o77) == (6, 0)


def test_a_newer_journal_is_left_alone(journal, threadle_home):
    query(journal, "PRAGMA user_version = 99")
    with pytest.raises(ThreadleError, match="written by a newer threadle"):
        Journal(threadle_home)


def test_a_damaged_journal_is_named_and_left_alone(threadle_home):
    threadle_home.mkdir()
    (threadle_home / "journal.db").write_text("not a database" * 100)
    with pytest.raises(ThreadleError, match=r"journal\.db.*move it aside"):
        Journal(threadle_home)
    assert (threadle_home / "journal.db").read_text() == "not a database" * 100


def test_a_run_is_a_job_with_all_its_events(run, flow, heard, journal):
    result = run(flow.prompt("p", "x" * 2000).agent("a", "p").output("out", "a"), on_event=heard)
    job = journal.job(result.job_id)
    assert (job.status, job.graph_id) == ("done", result.graph_id)
    assert [event_from(event.kind, event.data) for event in journal.events(job)] == heard
