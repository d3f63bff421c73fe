"""No command or route writes over a file that it cannot read."""

import contextlib
import itertools
import json
import random
import sqlite3

import pytest

import threadle
from tests.stored.releases import RELEASES, app_in, contents, unpack
from tests.web.served import Server
from threadle.actions.config import change_setting
from threadle.actions.local_jobs_client import LocalJobsClient
from threadle.errors import JournalError, NotFound, Refused
from threadle.sdk.editing import graph_versions, restore_version
from threadle.sdk.folders import read_folders
from threadle.store.graphs import VERSIONS_KEPT
from threadle_backup.restore import restore_backup

VERSIONED = ["settings.json", "workflow-folders.json", "triggers.json", "graphs/shouting.json"]
ALL = [*VERSIONED, "payloads/tags.json", "nodes/.disabled.json"]
DAMAGES = {
    "cut off": lambda text: text[: len(text) // 2],
    "empty": lambda text: "",
    "of another shape": lambda text: '[{"a": 1}]',
    "a key twice": lambda text: '{"a": 1, "a": 2}',
    "newer": lambda text: '{"schemaVersion": 2, "triggers": []}',
}


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("THREADLE_CONFIG_DIR", str(tmp_path.resolve() / "config"))
    return unpack(RELEASES / threadle.__version__, tmp_path.resolve())


def test_no_route_writes_over_one(home, cli):
    with contextlib.ExitStack() as stack:
        stack.callback((server := Server(cli, home, "--no-open", "--port", 0)).stop)
        graph, backup = server("GET graphs/shouting"), server("GET backup/download")
        (payload,) = json.loads((home / "payloads/tags.json").read_text())
        writes = {
            "settings.json": [("PATCH settings", {"maxAgentCalls": 2})],
            "workflow-folders.json": [
                ("POST folders", {"name": "New"}),
                ("PUT graphs/shouting/folder", {}),
            ],
            "triggers.json": [("DELETE triggers/daily", None)],
            "graphs/shouting.json": [
                ("PUT graphs/shouting", graph),
                ("POST run/workflow", {"graphId": "shouting"}),
            ],
            "payloads/tags.json": [(f"DELETE payloads/{payload}", None)],
            "nodes/.disabled.json": [],
        }
        for (name, routes), damage in itertools.product(writes.items(), DAMAGES):
            whole = (home / name).read_text()
            (home / name).write_text(broken := DAMAGES[damage](whole))
            for route, body in routes:
                assert str(home / name) in server(route, body, 400)["error"], route
            request = {"bundle": backup, "categories": ["all"]}
            server.http.post("/api/backup/restore", json=request)
            assert (home / name).read_text() == broken, name
            (home / name).write_text(whole)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("settings.json", "config maxAgentCalls 2"),
        ("triggers.json", "triggers disable daily"),
        ("graphs/shouting.json", "run shouting"),
        ("nodes/.disabled.json", "nodes enable unused"),
    ],
)
def test_no_command_does(home, cli, name, words):
    (home / name).write_text('{"schemaVersion": 2, "triggers": []}')
    ran = cli(*words.split())
    assert (ran.code, str(home / name) in ran.err) == (1, True)
    assert ("newer threadle. Upgrade" in ran.err) == (name in VERSIONED)
    assert (home / name).read_text() == '{"schemaVersion": 2, "triggers": []}'


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_restore_brings_no_damage_in(home, damage):
    app, before = threadle.App(home), contents(home)
    files = [{"path": name, "content": DAMAGES[damage](before[name].decode())} for name in ALL]
    files[ALL.index("triggers.json")]["path"] = "triggers/triggers.json"
    bundle = {"$schema": "threadle/backup@1", "files": files}
    for each in (app, threadle.App(home.with_name("new"))):
        assert restore_backup(each, bundle, ["all"])["written"] == []
    assert contents(home) == before


def test_half_a_node_is_not_left_behind(threadle_app):
    files = [{"path": f"nodes/n/{name}", "content": "x"} for name in ("a.py", "b" * 300, "c.py")]
    bundle = {"$schema": "threadle/backup@1", "files": files}
    report = restore_backup(threadle_app, bundle, ["nodes"])
    assert (report["written"], len(report["skipped"])) == ([], 3)
    assert not (threadle_app.home / "nodes/n").exists()


def test_a_setting_of_the_wrong_shape_is_not_dropped_for_one_entry(home):
    (home / "settings.json").write_text('{"models": "sonnet"}')
    with pytest.raises(Refused, match='"models" is no map'):
        change_setting(threadle.App(home), "models.codex", "m")
    assert (home / "settings.json").read_text() == '{"models": "sonnet"}'


def test_a_damaged_graph_outlasts_the_version_that_is_put_in_its_place(home):
    app = threadle.App(home)
    app.graphs.path("shouting").write_text("{ mine")
    stamp = graph_versions(app, "shouting")[0]["ts"]
    restored = restore_version(app, "shouting", stamp)
    for _ in range(VERSIONS_KEPT):
        app.graphs.save("shouting", restored)
    assert list(contents(home / "graphs/versions/shouting/damaged").values()) == [b"{ mine"]


def test_a_run_passes_over_a_damaged_copy_of_its_file(flow, run, threadle_app):
    path = flow.prompt("p", "x").save()
    (copy := threadle_app.graphs.path(run(path).graph_id)).write_text("{ mine")
    assert (run(path).status, copy.read_text()) == ("done", "{ mine")


def test_a_graph_under_a_name_that_is_no_id_is_pointed_out(home, cli):
    (home / "graphs/shouting.json").rename(home / "graphs/shouting copy.json")
    assert "shouting copy.json is passed over" in cli("graphs").err


def test_folders_that_hold_each_other(home):
    folders = [{"id": a, "name": a, "parentId": b} for a, b in ("ab", "ba")]
    (home / "workflow-folders.json").write_text(json.dumps({"folders": folders}))
    with pytest.raises(Refused, match='"a" is inside itself'):
        read_folders(threadle.App(home))


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE blobs SET content = CAST(replace(content, 'long', 'lung') AS BLOB)",
        "UPDATE records SET data = substr(data, 2)",
        "UPDATE jobs SET data = CAST(x'7bff' AS TEXT)",
        "DROP TABLE records",
    ],
)
def test_a_journal_with_changed_content(home, change):
    app, scripted = app_in(home)
    with contextlib.closing(sqlite3.connect(home / "journal.db")) as db, db:
        ((job_id,),) = db.execute("SELECT id FROM jobs WHERE status = 'done'")
        db.execute(change)
    with pytest.raises(JournalError, match="It is damaged: move it aside"):
        threadle.resume(job_id, app=app)
    assert scripted.requests == []


def test_a_journal_with_lost_pages(home):
    whole, rng, jobs_client = (
        (home / "journal.db").read_bytes(),
        random.Random(1),
        LocalJobsClient(app_in(home)[0]),
    )
    refusals = []
    for page in range(0, len(whole), 4096):
        for rest in (b"", rng.randbytes(4096) + whole[page + 4096 :]):
            (home / "journal.db").write_bytes(damaged := whole[: page + 100] + rest[100:])
            try:
                for job in jobs_client.jobs("all"):
                    jobs_client.result(job["id"]), jobs_client.log(job["id"], None)
            except JournalError as error:
                refusals.append(str(error))
            except NotFound:
                pass  # SQLite cannot tell an index that has lost an entry.
            assert (home / "journal.db").read_bytes() == damaged
    assert refusals
    assert [refusal for refusal in refusals if "It is damaged" not in refusal] == []


def test_a_newer_session_index_is_left_alone(home, cli):
    with contextlib.closing(sqlite3.connect(path := home / "plugins/sessions/index.db")) as db:
        db.execute("PRAGMA user_version = 99")
    before = path.read_bytes()
    assert "newer threadle. Upgrade" in cli("usage").err
    assert path.read_bytes() == before
