"""What any release has stored opens in this one."""

import json

import pytest

import threadle
from tests.stored.releases import RELEASES, ROOT, app_in, contents, unpack
from threadle.actions.config import effective_settings
from threadle.graph.values import SEPARATOR
from threadle.sdk.editing import graph_versions
from threadle.sdk.folders import read_folders
from threadle_backup.restore import restore_backup
from threadle_backup.saving import make_backup
from threadle_triggers.file import read_triggers


@pytest.fixture(params=sorted(RELEASES.iterdir()), ids=lambda release: release.name)
def release(request):
    return request.param


@pytest.fixture
def ids(release):
    return json.loads((release / "ids.json").read_text())


@pytest.fixture
def home(release, tmp_path, monkeypatch):
    monkeypatch.setenv("THREADLE_CONFIG_DIR", str(home := unpack(release, tmp_path.resolve())))
    return home


def test_this_release_is_among_them():
    assert (RELEASES / threadle.__version__).is_dir(), "run python -m tests.stored.make_release"


def test_the_files(home, ids, cli):
    app, _ = app_in(home)
    assert threadle.run("shouting", app=app).outputs == {"out": "CAFÉ"}
    assert len(graph_versions(app, "shouting")) == 2
    assert threadle.run(ids["imported"], app=app).outputs == {"out": "<hi>"}
    folders = read_folders(app)
    assert folders["placements"] == {"shouting": folders["folders"][1]["id"]}
    settings = effective_settings(app)
    assert (settings["maxAgentCalls"], settings["models"]) == (3, {"codex": "some-model"})
    nodes = {node["id"]: node["status"] for node in cli("nodes", "--json").json}
    assert nodes == {"shout": "ready", "unused": "disabled"}
    assert "We chose SQLite." in cli("library", "--tag", "design", "--json").out
    (trigger,) = cli("triggers", "--json").json
    assert (trigger["id"], trigger["problem"]) == ("daily", None)
    assert ids["done"] in json.dumps(trigger)


def test_the_jobs_go_on_without_paying_again(home, ids, cli):
    statuses = {job["id"]: job["status"] for job in cli("jobs", "--json").json}
    assert statuses == {ids[status]: status for status in ("done", "failed", "waiting")}
    assert cli("usage", "--json").json["totals"]["costUsd"] == pytest.approx(0.09)
    app, scripted = app_in(home)
    assert threadle.resume(ids["done"], app=app).outputs == {"out": f"<{'long ' * 300}>"}
    resumed = threadle.resume(ids["failed"], app=app)
    assert resumed.outputs["out"].split(SEPARATOR) == ["<<a>>", "<<b>>", "<<c>>"]
    assert resumed.spend.usd == pytest.approx(0.07)
    assert cli("approve", ids["waiting"]).code == 0
    assert threadle.resume(ids["waiting"], app=app).outputs == {"out": "<plan>"}
    assert scripted.prompts == ["<b>"]


def test_its_backup_is_restored_whole(release, ids, cli, tmp_path, threadle_app):
    (tmp_path / "project").mkdir()
    text = (release / "backup.json").read_text().replace(ROOT, str(tmp_path.resolve()))
    backup = json.loads(text)
    report = restore_backup(threadle_app, backup, ["all"])
    assert report["written"] == [file["path"] for file in backup["files"]]
    assert cli("usage", "--json").json["totals"]["costUsd"] == pytest.approx(0.09)
    assert len(graph_versions(threadle_app, "shouting")) == 2
    assert "files" in cli("mcp", "servers").out
    app, scripted = app_in(threadle_app.home)
    resumed = threadle.resume(ids["waiting"], app=app, accept_imported=True, approve_all=True)
    assert (resumed.outputs, scripted.prompts) == ({"out": "<plan>"}, [])


def test_a_backup_carries_each_file_or_says_why_not(home, tmp_path):
    for name in ("token", "runs/a", "notes.txt", "graphs/my plan.json", "skills/a/b/c"):
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text("{}")
    backup = make_backup(threadle.App(home))
    carried = {file["path"] for file in backup["files"]}
    left = {each["path"]: each["why"] for each in backup["skipped"]}
    assert left.keys() == {
        *("token", "notes.txt", "graphs/my plan.json", "confirmed", "plugins", "runs"),
    }
    before = contents(home)
    in_parts = ("journal.db", "jobs/", "usage/", "mcp/", "triggers")
    plain = {name for name in before if not name.startswith((*left, *in_parts))}
    assert {name for name in carried if not name.startswith(in_parts)} == plain

    report = restore_backup(threadle.App(new := tmp_path / "new"), backup, ["all"])
    assert (set(report["written"]), report["skipped"]) == (carried, [])
    for name in plain:
        content = (new / name).read_bytes()
        if name.startswith("graphs/"):
            assert json.loads(content) == json.loads(before[name]) | {"origin": "imported"}
        else:
            assert content == before[name], name
    (ours,), (theirs,) = (read_triggers(threadle.App(each)).entries for each in (new, home))
    assert ours.written == theirs.written | {"enabled": False}
