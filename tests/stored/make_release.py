"""Keeps a config dir and its backup, as this release writes them, for later releases to open.

    python -m tests.stored.make_release

It writes `releases/VERSION/`. Run it once for each release, and never edit an earlier one.
"""

import contextlib
import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from pathlib import Path

import trio

import threadle
from tests.graphs import Flow, wait_for
from tests.stored.releases import RELEASES, ROOT, app_in
from threadle.sdk.folders import create_folder, place_graph
from threadle.store.journal.removal import JobRemoval
from threadle_authoring.exchange import import_graph
from threadle_backup.format import BackupFile, decoded
from threadle_backup.saving import make_backup
from threadle_context.library import Library, new_payload
from threadle_triggers.ledger import Firing, editing_ledger

SHOUT = "import sys\n\nprint(sys.stdin.read().upper())\n"


def command(*words):
    argv = [sys.executable, "-m", "threadle", *words]
    return subprocess.run(argv, check=True, capture_output=True, text=True).stdout


def saved(app, graph_id, flow, name):
    app.graphs.save(graph_id, {**flow.document, "name": name})
    return graph_id


def make_files(app):
    command("config", "maxAgentCalls", "3")
    command("config", "models.codex", "some-model")
    (node := app.home / "nodes/shout").mkdir(parents=True)
    (node / "shout.py").write_text(SHOUT)
    (node / "node.json").write_text(json.dumps({"command": ["python3", "shout.py"]}))
    shutil.copytree(node, node.with_name("unused"))
    command("nodes", "disable", "unused")
    for text in ("first", "second", "café"):
        flow = Flow().prompt("p", text).add("c", "custom", "p", ref={"name": "shout"})
        saved(app, "shouting", flow.output("out", "c"), "Shouting")
    imported = Flow(name="Imported").prompt("p", "hi").agent("a", "p").output("out", "a")
    graph = import_graph(app, imported.document, confirmed=True)
    outer = create_folder(app, "Work", None)
    place_graph(app, "shouting", create_folder(app, "Loud", outer["id"])["id"])
    library = Library(app)
    payload = new_payload("transcript-excerpt", threadle.Session("codex", "s1"), "We chose SQLite.")
    library.retag(library.add(payload)["hash"], ["design"])
    command("triggers", "add", "daily", "shouting", "--cron", "0 9 * * *")
    server = {"command": "files-server", "args": ["${HOME}"]}
    (app.home / "mcp").mkdir()
    (app.home / "mcp/servers.json").write_text(json.dumps({"mcpServers": {"files": server}}))
    return graph.id


def make_jobs(app, scripted):
    def script(request, emit):
        if request.prompt == "<b>":
            raise threadle.StepError("down")
        return f"<{request.prompt}>"

    scripted.script = script
    # Long enough to be stored by its hash.
    done = Flow().prompt("p", "long " * 300).agent("a", "p").output("out", "a")
    each = Flow().prompt("p", "a\nb\nc").add("split", "iterator", "p", splitMode="lines")
    each.node("split")["data"]["mode"] = "parallel"
    each.add("each", "group", forEach=True).agent("one", "split", subOf="each")
    each.agent("two", "one", subOf="each").output("out", "two")
    return {
        "done": threadle.run(saved(app, "done", done, "Done"), app=app).job_id,
        "failed": threadle.run(saved(app, "each", each, "Each"), app=app, check=False).job_id,
    }


def make_waiting_job(app):
    """Its process is killed at the gate."""
    flow = Flow().prompt("p", "plan").agent("a", "p").add("gate", "approval", "a")
    saved(app, "gated", flow.output("out", "gate"), "Gated")
    with subprocess.Popen([sys.executable, "-m", __spec__.name, "wait"], cwd=CHECKOUT) as child:
        jobs = wait_for(lambda: [j for j in json.loads(command("status", "--json")) if j["gates"]])
        wait_for(lambda: json.loads(command("status", "--json"))[0]["status"] == "waiting")
        child.kill()
    return jobs[0]["id"]


def wait_at_the_gate():
    async def never(gate):
        await trio.sleep_forever()

    home = Path(os.environ["THREADLE_CONFIG_DIR"])
    threadle.run("gated", app=app_in(home)[0], on_gate=never, directory=home.parent / "project")


def as_text(path):
    if path.suffix != ".db":
        return path.name, path.read_text()
    with contextlib.closing(sqlite3.connect(path)) as db:
        names = ("user_version", "auto_vacuum")
        marks = [f"PRAGMA {n} = {db.execute(f'PRAGMA {n}').fetchone()[0]};" for n in names[::-1]]
        lines = [*marks, *db.iterdump(), "PRAGMA journal_mode = WAL;", ""]
    return f"{path.name}.sql", "\n".join(lines)


def keep(root, target):
    shutil.rmtree(target / "config", ignore_errors=True)
    for path in sorted((root / "config").rglob("*")):
        if path.is_file() and not path.name.endswith(("-wal", "-shm")):
            name, text = as_text(path)
            assert str(root).encode().hex().upper() not in text, f"a blob of {path} has a path"
            (folder := target / path.parent.relative_to(root)).mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text.replace(str(root), ROOT))


def keep_backup(app, root, path):
    """Not compressed, so that the paths in it can be replaced."""
    backup = make_backup(app)
    for file in backup["files"]:
        file.update(content=decoded(BackupFile(**file)).decode(), encoding="utf8")
    path.write_text(json.dumps(backup, indent=2).replace(str(root), ROOT) + "\n")


def main():
    with tempfile.TemporaryDirectory() as scratch:
        (project := (root := Path(scratch).resolve()) / "project").mkdir()
        os.chdir(project)
        os.environ.clear()
        os.environ.update(PATH=os.defpath, HOME=str(root), THREADLE_CONFIG_DIR=f"{root}/config")
        app, scripted = app_in(root / "config")
        ids = {"imported": make_files(app), **make_jobs(app, scripted)}
        ids["waiting"] = make_waiting_job(app)
        with editing_ledger(app, "daily") as ledger:
            ledger.add(Firing(1_700_000_000, "cron", ids["done"], usd=0.01))
        # From then on, only the usage ledger knows of this job.
        pruned = threadle.run(ids["imported"], app=app).job_id
        command("usage")
        with JobRemoval(app.home) as journal:
            journal.delete(journal.job(pruned))
            journal.compact()
        keep(root, target := RELEASES / threadle.__version__)
        keep_backup(app, root, target / "backup.json")
        (target / "ids.json").write_text(json.dumps(ids, indent=2) + "\n")


CHECKOUT = Path(__file__).parents[2]

if __name__ == "__main__":
    wait_at_the_gate() if sys.argv[1:] else main()
