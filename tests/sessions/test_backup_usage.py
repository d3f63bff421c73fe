"""The usage ledger in a backup."""

import json
import shutil
from pathlib import Path

import pytest
import trio

import threadle
from tests.sessions.stores import MODEL, Transcript, now, our_bytes, outputs
from threadle import App, Spent, Usage
from threadle_backup.restore import restore_backup
from threadle_backup.saving import make_backup
from threadle_sessions.usage import usage


def restore(app, backup, categories=("usage", "jobs")):
    return restore_backup(app, backup, categories)


def reports(app):
    return [usage(app, by)["rows"] for by in ("day", "project", "model", "provider", "workflow")]


@pytest.fixture
def new(threadle_app, tmp_path):
    return App(tmp_path / "new", threadle_app.registry)


@pytest.mark.parametrize("transcripts", ["gone", "there", "read already"])
@pytest.mark.parametrize("jobs", ["kept", "pruned", "not asked for"])
def test_all_is_counted_once(
    run, ask, stored, threadle_app, new, cli, monkeypatch, transcripts, jobs
):
    monkeypatch.setattr("threadle_sessions.backup.ROWS_IN_A_PART", 2)
    deleted = Transcript("deleted").user("hi").answer("d", 5000)
    Transcript("first").user("hi").answer("shared", 100).copy("fork").answer("own", 7)

    def work(request, emit):
        Transcript("session-1", time=now()).user("hi").answer("main", 10)
        Transcript("helper", parent="session-1", time=now()).user("look").answer("sub", 20)
        emit(Spent((Usage(MODEL, 2, 30, usd=0.5),)))
        return "done"

    stored.script = work
    run(ask)
    stored.script = lambda request, emit: "and no usage"
    run(ask)
    Transcript("session-1", time=now() + 1000).user("by hand").answer("after", 2000)
    before = reports(threadle_app)
    assert outputs(usage(threadle_app, "workflow")) == {"Test": 30, None: 7107}
    deleted.path.unlink()
    if jobs == "pruned":
        assert "removed 2 job" in cli("prune", "--older-than", "0").out
    backup = make_backup(threadle_app)
    if transcripts == "gone":
        shutil.rmtree(Path.home() / ".claude")
    elif transcripts == "read already":
        usage(new)
    categories = ["usage"] if jobs == "not asked for" else ["usage", "jobs"]
    assert restore(new, backup, categories)["written"]
    assert reports(new) == before
    for app in (new, threadle_app):
        assert restore(app, backup, ["usage"])["written"] == []
        assert reports(app) == before


def test_a_used_ledger_keeps_its_own(threadle_app, new):
    theirs = Transcript("theirs").user("hi").answer("a", 5)
    both = Transcript("both").user("hi").answer("b", 10)
    backup = make_backup(threadle_app)
    theirs.path.unlink()
    both.answer("b", 30).answer("c", 200)
    assert usage(new)["totals"]["outputTokens"] == 230
    both.path.unlink()
    restore(new, backup)
    assert usage(new)["totals"]["outputTokens"] == 235


def test_a_call_that_one_backup_caught_under_way_is_put_right_by_the_next(
    run, ask, stored, threadle_app, new
):
    backups = []

    async def work(request, emit):
        Transcript("session-1", time=now()).user("hi").answer("first", 10)
        emit(Spent((Usage(MODEL, 1, 10),)))
        while "Test" not in outputs(usage(threadle_app, "workflow")):
            await trio.sleep(0.02)
        backups.append(make_backup(threadle_app))
        Transcript("session-1", time=now()).answer("second", 20)
        emit(Spent((Usage(MODEL, 2, 30),)))
        return "done"

    stored.script = work
    assert run(ask).status == "done"
    Transcript("session-1", time=now() + 5000).user("by hand").answer("after", 2000)
    backups.append(make_backup(threadle_app))
    restore(new, backups[0])
    assert usage(new)["totals"]["outputTokens"] == 2030
    for backup in backups[::-1]:
        restore(new, backup)
        assert outputs(usage(new, "workflow")) == {"Test": 30, None: 2000}


@pytest.mark.parametrize("read_already", [False, True])
def test_what_was_forgotten_on_either_side_stays_so(cli, monkeypatch, tmp_path, read_already):
    Transcript("there").user("aardvark").answer("a", 1)
    Transcript("child", parent="there").user("armadillo").answer("b", 2)
    Transcript("here").user("buffalo").answer("c", 4)
    Transcript("kept").user("capybara").answer("d", 8)
    assert cli("sessions", "forget", "there").code == cli("export", "--backup", "b.json").code == 0
    assert "capybara" not in Path("b.json").read_text()

    monkeypatch.setenv("THREADLE_CONFIG_DIR", str(home := tmp_path / "new"))
    if read_already:
        assert "aardvark" in cli("search", "aardvark").out
        assert cli("sessions", "forget", "here").code == 0
    assert cli("import", "b.json").code == 0
    assert "capybara" in cli("search", "capybara").out
    words = [w for w in (b"aardvark", b"armadillo", b"buffalo") if w in our_bytes(home)]
    assert words == ([] if read_already else [b"buffalo"])
    assert cli("usage", "--json").json["totals"]["outputTokens"] == 15


@pytest.mark.parametrize(
    ("part", "why"),
    [
        ({"schemaVersion": 3, "charges": 1}, "newer threadle"),
        ({"schemaVersion": 1, "charges": [["p", "s", "c", 1, "m", -1, 0, 0, 0, 0, 0]]}, ">= 0"),
        ([], "not a ledger"),
    ],
)
def test_a_part_that_cannot_be_read_is_skipped(threadle_app, part, why):
    files = [{"path": "usage/charges-1.json", "content": json.dumps(part)}]
    report = restore(threadle_app, {"$schema": "threadle/backup@1", "files": files})
    assert (report["written"], why in report["skipped"][0]["why"]) == ([], True)


@pytest.fixture
def caught_under_way(run, ask, stored, threadle_app, cli):
    """A backup from the middle of a job's only call. The job has since ended and been pruned."""
    backups = []

    async def work(request, emit):
        emit(Spent((Usage(MODEL, 1, 10),)))
        while "Test" not in outputs(usage(threadle_app, "workflow")):
            await trio.sleep(0.02)
        backups.append(make_backup(threadle_app))
        emit(Spent((Usage(MODEL, 2, 30),)))
        return "done"

    stored.script = work
    job = run(ask).job_id
    assert "removed 1 job" in cli("prune", "--older-than", "0").out
    return backups[0], job


@pytest.mark.parametrize("categories", [["jobs"], ["usage", "jobs"]])
def test_an_old_backup_lowers_no_figure(caught_under_way, threadle_app, categories):
    backup, job = caught_under_way
    assert restore(threadle_app, backup, categories)["written"] == [f"jobs/{job}"]
    assert outputs(usage(threadle_app, "workflow")) == {"Test": 30}


def test_the_calls_of_a_restored_job_count_beside_those_that_it_made_before(
    run, flow, stored, threadle_app, cli
):
    def answer(request, emit):
        emit(Spent((Usage(MODEL, 1, 10),)))
        return "done"

    stored.script = answer
    flow.prompt("p", "hi").add("gate", "approval", "p").agent("a", "gate").output("out", "a")
    backups = []

    async def back_up(gate):
        backups.append(make_backup(threadle_app))
        return threadle.Answer(True)

    job = run(flow, on_gate=back_up).job_id
    assert "removed 1 job" in cli("prune", "--older-than", "0").out
    restore(threadle_app, backups[0])
    threadle.resume(job, app=threadle_app, accept_imported=True, approve_all=True)
    assert (len(stored.requests), outputs(usage(threadle_app, "workflow"))) == (2, {"Test": 20})
