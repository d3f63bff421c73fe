"""Versions and jobs in a backup."""

import base64
import json
import sqlite3
import zlib
from contextlib import closing, contextmanager

import pytest

import threadle
from tests.graphs import Flow, wait_for
from tests.store.test_no_room import no_writes
from tests.stored.releases import RELEASES, app_in, contents, unpack
from tests.web.served import Server
from threadle.actions.local_jobs_client import LocalJobsClient
from threadle.errors import Unconfirmed
from threadle.graph.values import SEPARATOR
from threadle.sdk.editing import graph_versions, restore_version
from threadle.store.graphs import VERSIONS_KEPT
from threadle.store.journal.jobs import Journal
from threadle_backup.restore import restore_backup
from threadle_backup.saving import make_backup

RELEASE = RELEASES / threadle.__version__
IDS = json.loads((RELEASE / "ids.json").read_text())


@pytest.fixture
def old(tmp_path):
    return app_in(unpack(RELEASE, tmp_path.resolve()))[0]


def restore(app, backup):
    return restore_backup(app, backup, also=["all"])


def saying(text):
    return Flow().prompt("p", text).agent("a", "p").output("out", "a").document


def edit_job(backup, job_id, change):
    (file,) = [file for file in backup["files"] if file["path"] == f"jobs/{job_id}"]
    change(job := json.loads(zlib.decompress(base64.b64decode(file["content"]))))
    file.update(encoding="utf8", content=json.dumps(job))


def start_of(job):
    return next(record for kind, _, record in job["records"] if kind == "start")


def test_jobs_come_back_once_with_their_results_and_logs(old, threadle_app):
    backup, theirs, ours = make_backup(old), LocalJobsClient(old), LocalJobsClient(threadle_app)
    assert restore(threadle_app, backup)["skipped"] == []
    assert restore(threadle_app, backup)["written"] == []
    assert [job["id"] for job in ours.jobs("all")] == [job["id"] for job in theirs.jobs("all")]
    for job in (IDS["done"], IDS["failed"]):
        for view in ("job", "result", "outputs", "snapshot"):
            assert getattr(ours, view)(job) == getattr(theirs, view)(job), view
        lines = [[line["line"] for line in d.log(job, None)["lines"]] for d in (ours, theirs)]
        assert lines[0] == lines[1] != []


def test_a_resume_asks_first_and_pays_only_for_what_is_left(old, threadle_app, scripted):
    old.graphs.delete("each")
    restore(threadle_app, make_backup(old))
    with pytest.raises(Unconfirmed, match="its job came from a backup"):
        threadle.resume(IDS["failed"], app=threadle_app)
    resumed = threadle.resume(IDS["failed"], app=threadle_app, accept_imported=True)
    assert resumed.outputs["out"].split(SEPARATOR) == ["<<a>>", "<<b>>", "<<c>>"]
    assert scripted.prompts == ["<b>"]


def test_a_job_brings_no_confirmation_and_no_folder_of_its_own(old, threadle_app):
    def forge(job):
        for kind, _, record in job["records"]:
            if kind == "start":
                record["options"]["accept_imported"] = True
            elif kind == "call":
                record["state"] = "running"

    edit_job(backup := make_backup(old), IDS["failed"], forge)
    restore(threadle_app, backup)
    with pytest.raises(Unconfirmed):
        threadle.resume(IDS["failed"], app=threadle_app)
    with Journal(threadle_app.home) as journal:
        calls = journal.records(journal.job(IDS["failed"]), "call").values()
    assert {call["state"] for call in calls} == {"stopped"}
    assert all(call["request"]["folder"].startswith(str(threadle_app.home)) for call in calls)


def test_no_server_takes_up_a_job_that_was_waiting(cli, threadle_home, tmp_path, monkeypatch):
    flow = Flow().prompt("p", "plan").add("gate", "approval", "p").output("out", "gate")
    with serving(cli, threadle_home) as server:
        threadle.App(threadle_home).graphs.save("g", flow.document)
        job = server("POST run/workflow", {"graphId": "g"})["jobId"]
        wait_for(lambda: server(f"GET jobs/{job}")["status"] == "waiting")
        assert cli("export", "--backup", "all.json").code == 0
    monkeypatch.setenv("THREADLE_CONFIG_DIR", str(new := tmp_path / "new"))
    assert "`threadle resume`" in cli("import", "all.json").out
    with serving(cli, new) as server:
        row = server(f"GET jobs/{job}")
        assert (row["status"], row["live"], row["detached"]) == ("cancelled", False, False)
    assert "not yet confirmed" in cli("resume", job, "--approve-all").err
    assert cli("resume", job, "--approve-all", "--accept-imported", "--print").out == "plan\n"


@contextmanager
def serving(cli, home):
    server = Server(cli, home, "--no-open", "--port", 0)
    try:
        yield server
    finally:
        server.stop()


def test_a_partial_run_builds_on_the_newest_job_that_ran_here(threadle_app, tmp_path, scripted):
    other, answers = app_in(tmp_path / "other")
    for app in (other, threadle_app):
        app.graphs.save("g", saying("hi"))
    jobs, backups = [], []
    for answer in ("oldest", "newer"):
        answers.script = lambda request, emit, answer=answer: answer
        jobs.append(threadle.run("g", app=other).job_id)
        backups.append(make_backup(other))
    for backup in backups:
        restore(threadle_app, backup)
    assert [job["id"] for job in LocalJobsClient(threadle_app).jobs("all")] == jobs[::-1]
    threadle.run("g", app=threadle_app)
    threadle.run("g", app=other)
    restore(threadle_app, make_backup(other))
    assert threadle.run("g", app=threadle_app, only_nodes=["out"]).outputs == {"out": "<hi>"}


def test_versions_and_jobs_follow_a_graph_whose_id_is_taken(old, threadle_app):
    for graph_id in ("shouting", "done"):
        threadle_app.graphs.save(graph_id, saying("mine"))
    restore(threadle_app, make_backup(old))
    named = {threadle_app.graphs.load(each).name: each for each in threadle_app.graphs.ids()}
    assert graph_versions(threadle_app, "shouting") == []
    theirs = graph_versions(old, "shouting")
    assert graph_versions(threadle_app, named["Shouting"]) == theirs != []
    assert LocalJobsClient(threadle_app).job(IDS["done"])["graphId"] == named["Done"] != "done"


def test_a_deleted_graph_comes_back_from_its_versions_unconfirmed(old, threadle_app):
    old.graphs.delete("done")
    old.graphs.keep_conflict("done", saying("too late"))
    restore(threadle_app, make_backup(old))
    versions = graph_versions(threadle_app, "done")
    assert sorted(version["conflict"] for version in versions) == [False, True]
    for version in versions:
        assert restore_version(threadle_app, "done", version["ts"])["unconfirmedImport"]
        threadle_app.graphs.path("done").unlink()


def test_restored_versions_push_out_none_of_the_users(threadle_app, tmp_path):
    other = threadle.App(tmp_path / "other")
    for app, saves in ((threadle_app, VERSIONS_KEPT), (other, 4)):
        for _ in range(saves):
            app.graphs.save("g", saying("same"))
    before = contents(threadle_app.graphs.versions_folder("g"))
    report = restore(threadle_app, make_backup(other))
    newest = other.graphs.versions("g")[-1].name
    assert report["written"] == [f"graphs/versions/g/{newest}"]
    assert contents(threadle_app.graphs.versions_folder("g")).items() > before.items()


def test_the_oldest_jobs_make_way_and_are_named(old, monkeypatch):
    whole = make_backup(old)
    *kept, oldest = whole["files"]
    room = len(threadle.json_bytes(whole)) - len(oldest["content"]) // 2
    monkeypatch.setattr("threadle_backup.saving.HISTORY_UP_TO_BYTES", room)
    backup = make_backup(old)
    assert [file["path"] for file in backup["files"]] == [file["path"] for file in kept]
    assert backup["skipped"][-1]["path"] == oldest["path"] == f"jobs/{IDS['done']}"


def test_a_job_too_large_to_restore_is_not_written(old, monkeypatch):
    monkeypatch.setattr("threadle_backup.saving.MAX_PART_BYTES", 10_000)
    left = {each["path"]: each["why"] for each in make_backup(old)["skipped"]}
    assert "it is over" in left[f"jobs/{IDS['failed']}"]
    assert f"jobs/{IDS['waiting']}" not in left


def test_damage_costs_a_backup_only_what_it_has_hit(old):
    with closing(sqlite3.connect(old.home / "journal.db")) as db, db:
        db.execute("UPDATE blobs SET content = CAST(replace(content, 'long', 'lung') AS BLOB)")
    (old.home / "plugins/sessions/index.db").write_text("damaged")
    backup = make_backup(old)
    left = {each["path"]: each["why"] for each in backup["skipped"]}
    assert "damaged" in left[f"jobs/{IDS['done']}"]
    assert "damaged" in left["usage"]
    assert {f"jobs/{IDS['failed']}", "graphs/done.json"} < {f["path"] for f in backup["files"]}


@pytest.mark.parametrize(
    ("change", "why"),
    [
        (lambda job: job.update(schemaVersion=2), "newer threadle"),
        (lambda job: job.update(id="../x"), "must be a job's id"),
        (lambda job: job["data"].pop("label"), "label"),
        (lambda job: job["data"].update(spend=[1]), "not a job"),
        (lambda job: job.update(records=[]), "not a job"),
        (lambda job: job["events"].append([1, "log", {}]), "not a job"),
        (lambda job: job["events"].append(None), "not a job"),
        (lambda job: job["records"][0][2]["usage"][0].update(input="many"), "whole number"),
        (lambda job: job["records"][0][2]["usage"][0].update(usd=10**30), "usd"),
        (lambda job: job["records"][0][2].update(number=10**30), "number"),
        (lambda job: job["records"][0][2].update(provider="\ud800"), "a provider's id"),
        (lambda job: start_of(job).update(graph="no JSON"), "not a job"),
        (lambda job: job.update(texts=[text + "!" for text in job["texts"]]), "long texts"),
    ],
)
def test_a_malformed_job_costs_only_itself(old, threadle_app, change, why):
    edit_job(backup := make_backup(old), IDS["done"], change)
    (skipped,) = restore(threadle_app, backup)["skipped"]
    assert (skipped["path"], why in skipped["why"]) == (f"jobs/{IDS['done']}", True)
    assert {job["id"] for job in LocalJobsClient(threadle_app).jobs("all")} == {
        IDS["failed"],
        IDS["waiting"],
    }


@pytest.mark.parametrize(
    ("packed", "why"),
    [
        (b"junk", "damaged"),
        (zlib.compress(b"{}")[:-2], "cut off"),
        (zlib.compress(bytes(200)), "over"),
    ],
    ids=["damaged", "cut off", "too large"],
)
def test_what_cannot_be_unpacked_is_skipped(threadle_app, monkeypatch, packed, why):
    monkeypatch.setattr("threadle_backup.format.MAX_PART_BYTES", 100)
    file = {"path": "payloads/a", "encoding": "zlib", "content": base64.b64encode(packed).decode()}
    report = restore(threadle_app, {"$schema": "threadle/backup@1", "files": [file]})
    assert (report["written"], why in report["skipped"][0]["why"]) == ([], True)


def test_restored_jobs_can_be_pruned(old, threadle_app, cli):
    restore(threadle_app, make_backup(old))
    assert "removed 3 job" in cli("prune", "--older-than", "0", "--resumable").out
    assert b"long long" not in (threadle_app.home / "journal.db").read_bytes()


def test_a_disk_that_takes_no_writes_still_gives_up_its_jobs(old, cli, monkeypatch):
    monkeypatch.setenv("THREADLE_CONFIG_DIR", str(old.home))
    ran = cli("export", "--backup", "-", preexec_fn=no_writes)
    assert (ran.code, "left out usage" in ran.err) == (0, True)
    assert f"jobs/{IDS['done']}" in [file["path"] for file in ran.json["files"]]
