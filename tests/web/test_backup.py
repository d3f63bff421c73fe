"""Backups, by command and by route."""

import json
import os
from pathlib import Path

import pytest

from threadle import App, Refused
from threadle_backup.restore import restore_backup
from threadle_backup.saving import make_backup

ALL = ["graphs", "payloads", "folders", "favorites", "nodes", "skills", "settings", "triggers"]


def bundle(**files):
    listed = [
        {"path": path, "encoding": "utf8", "content": c if isinstance(c, str) else json.dumps(c)}
        for path, c in files.items()
    ]
    return {"$schema": "threadle/backup@1", "exportedAt": 1, "files": listed}


def test_moving_to_another_machine(server, cli, threadle_home, tmp_path, monkeypatch, flow):
    node = Path(cli("nodes", "new", "up", "--kind", "command", "--json").json["path"])
    (node / "icon.bin").write_bytes(b"\xff\x00")
    (node / "secret").symlink_to(threadle_home / "token")
    flow.prompt("p", "hi").add("c", "custom", "p", ref={"name": "up"}).output("out", "c")
    graph = cli("run", flow.save(), "--json").json["graphId"]
    server("PATCH settings", {"maxAgentCalls": 3})
    usual, warning = cli("export").err.splitlines()
    assert ("token" in usual, "left out nodes/up/secret" in warning) == (True, True)
    (file,) = Path().glob("threadle-backup-*.json")
    assert file.stat().st_mode & 0o077 == 0
    assert server.token not in file.read_text()
    assert server("GET backup/download")["files"] == json.loads(file.read_text())["files"]
    again = server(
        "POST backup/restore", {"bundle": json.loads(file.read_text()), "categories": ALL}
    )
    assert again["written"] == []

    monkeypatch.setenv("THREADLE_CONFIG_DIR", str(new := tmp_path / "new"))
    first = cli("import", file)
    assert "restored 2 file(s)" in first.out
    assert "--with nodes --with settings" in first.out
    assert cli("import", file, "--with", "all", "--json").json["written"]
    assert (new / "nodes/up/icon.bin").read_bytes() == b"\xff\x00"
    assert cli("config", "maxAgentCalls").out == "3\n"
    assert "not yet confirmed" in cli("run", graph).err
    assert cli("run", graph, "--accept-imported", "--print").out == "HI!\n"


def test_a_backup_never_replaces_a_file_that_was_named_by_mistake(cli):
    Path("broken.json").write_text("{")
    assert cli("export", "broken.json").code == cli("export", "--backup", "broken.json").code == 1
    assert Path("broken.json").read_text() == "{"


def test_nothing_that_is_here_is_lost(threadle_home, flow):
    app = App(threadle_home)

    def files(text):
        graph = {**flow.document, "name": text, "confirmedAt": 1}
        folders = {"folders": [{"id": text, "name": text}], "placements": {"g": text}}
        return {
            **{"graphs/g.json": graph, "workflow-folders.json": folders, "favorites.json": [text]},
            **{"nodes/n/node.py": text, f"nodes/n/{text}.py": text, "payloads/ab/ab.json": text},
            "settings.json": {"maxAgentCalls": len(text), text: True},
        }

    restore_backup(app, bundle(**files("ours")), ALL)
    report = restore_backup(app, bundle(**files("theirs")), ALL)
    assert restore_backup(app, bundle(**files("theirs")), ALL)["written"] == []
    assert [skip["path"].split("/")[0] for skip in report["skipped"]] == [
        *("graphs", "workflow-folders.json", "nodes", "nodes", "payloads", "settings.json")
    ]
    assert report["skipped"][-1]["why"] == "what is set here stays for maxAgentCalls"
    now = {file["path"]: file["content"] for file in make_backup(app)["files"]}
    assert (now["nodes/n/node.py"], "nodes/n/theirs.py" in now) == ("ours", False)
    assert json.loads(now["settings.json"]) == {"maxAgentCalls": 4, "ours": True, "theirs": True}
    assert json.loads(now["favorites.json"]) == ["ours", "theirs"]
    folders = json.loads(now["workflow-folders.json"])
    assert (len(folders["folders"]), folders["placements"]) == (2, {"g": "ours"})
    graphs = {graph_id: app.graphs.load(graph_id).document for graph_id in app.graphs.ids()}
    assert (graphs["g"]["name"], len(graphs)) == ("ours", 2)
    assert all(g["origin"] == "imported" and "confirmedAt" not in g for g in graphs.values())


def test_paths_cannot_escape(threadle_home, tmp_path, flow):
    (threadle_home / "payloads").mkdir(parents=True)
    (threadle_home / "payloads/link").symlink_to(tmp_path)
    paths = [
        *("../x", f"{tmp_path}/x", "nodes/../token", "nodes/a/../../../x", "payloads/link/x"),
        *(
            "token",
            "confirmed/x",
            "journal.db",
            "graphs/versions/g/x.json",
            "graphs",
            "Graphs/g.json",
        ),
        *(
            "nodes/a\\..\\x",
            "nodes/a/\0",
            "nodes//x",
            "settings.json/x",
            "payloads/tags.json/x",
            "nodes/.Disabled.json",
            "payloads/" + "x" * 300,
            "",
        ),
    ]
    files = dict.fromkeys(paths, flow.document) | {"settings.json": {"maxAgentCalls": "x"}}
    report = restore_backup(App(threadle_home), bundle(**files), ALL)
    assert (report["written"], [skip["path"] for skip in report["skipped"]]) == ([], list(files))
    assert (os.listdir(threadle_home), os.listdir(tmp_path)) == (["payloads"], [])  # noqa: PTH208
    assert not (threadle_home.parent / "x").exists()
    with pytest.raises(Refused, match="backup@1"):
        restore_backup(App(threadle_home), {**bundle(), "$schema": "threadle/backup@2"}, ALL)


def test_the_api_restores_a_backup_beyond_its_usual_limit(server):
    large = bundle(**{"payloads/ab/large.md": "x" * (21 << 20)})
    assert server("POST backup/restore", {"bundle": large})["written"] == ["payloads/ab/large.md"]
    assert (
        "no category" in server("POST backup/restore", {"bundle": {}, "also": ["x"]}, 400)["error"]
    )


def test_the_limit_counts_what_is_written(threadle_app, monkeypatch):
    monkeypatch.setattr("threadle_backup.saving.MAX_BACKUP_BYTES", 20_000)
    (threadle_app.home / "payloads").mkdir(parents=True)
    (threadle_app.home / "payloads/a").write_text("\x01" * 5000)
    with pytest.raises(Refused, match="more than `import` reads"):
        make_backup(threadle_app)
