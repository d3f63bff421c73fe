"""A job that came from a backup, without its worktrees."""

import re
import shutil

import pytest

import threadle
from tests.git.support import editor, lines, shout
from threadle_backup.format import BackupFile, decoded
from threadle_backup.restore import restore_backup
from threadle_backup.saving import make_backup


def test_its_changes_are_still_applied_from_the_repository(
    repo, flow, run, scripted, threadle_app, tmp_path
):
    editor(flow, "one", shout(1)).add(
        "test", "command", "one", argv=["test", "-e", str(tmp_path / "go")]
    )
    failed = run(flow.add("apply", "apply-patch", "test"))
    assert failed.status == "failed"
    new = threadle.App(tmp_path / "new", threadle_app.registry)
    restore_backup(new, make_backup(threadle_app))
    (tmp_path / "go").touch()
    threadle.resume(failed.job_id, app=new, accept_imported=True)
    assert (repo.read("a.txt"), len(scripted.requests)) == (lines(1), 1)


@pytest.fixture
def failed_items(repo, flow, run):
    """Each of its two items has changed a file, and the second has then failed."""
    flow.prompt("p", "touch x\ntouch y").add("split", "iterator", "p", splitMode="lines")
    flow.add("each", "group", forEach=True).agent("a", "split", subOf="each", isolation="worktree")
    flow.add("test", "command", "a", subOf="each", argv=["test", "-e", "x"]).output("out", "test")
    failed = run(flow)
    assert failed.status == "failed"
    return failed.job_id


def test_diff_shows_all_that_it_showed_before(failed_items, cli, monkeypatch, tmp_path):
    before = cli("diff", failed_items).out
    assert ("b/x" in before, "b/y" in before) == (True, True)
    cli("export", "--backup", file := tmp_path / "backup.json")
    monkeypatch.setenv("THREADLE_CONFIG_DIR", str(tmp_path / "new"))
    assert cli("import", file).code == 0
    assert cli("import", file, "--json").json["written"] == []
    assert cli("diff", failed_items).out == before
    assert "removed 1 job" in cli("prune", "--older-than", "0", "--resumable").out
    assert list(tmp_path.glob("new/plugins/git/*/*")) == []


@pytest.mark.parametrize("category", ["jobs", "changes"])
@pytest.mark.parametrize("key", ["base", "fingerprint", "job"])
def test_an_edited_backup_writes_nothing_elsewhere(
    failed_items, cli, threadle_app, monkeypatch, tmp_path, category, key
):
    target = tmp_path / "written"
    value = f"--output={target}" if key == "base" else f"../../../../../../../..{target}"
    backup = make_backup(threadle_app)
    for file in backup["files"]:
        text = decoded(BackupFile(**file)).decode()
        if file["path"].startswith(category):
            text = re.sub(f'"{key}": ?"\\w+"', f'"{key}":"{value}"', text)
        file.update(encoding="utf8", content=text)
    restore_backup(threadle.App(tmp_path / "new", threadle_app.registry), backup)
    monkeypatch.setenv("THREADLE_CONFIG_DIR", str(tmp_path / "new"))
    assert "Traceback" not in cli("diff", failed_items).err
    assert list(tmp_path.glob("written*")) == []


def test_a_repository_without_its_changes_says_so(repo, flow, run, cli, threadle_app, tmp_path):
    gate = ["test", "-e", str(tmp_path / "go")]
    editor(flow, "one", shout(1)).add("test", "command", "one", argv=gate)
    job = run(flow.add("apply", "apply-patch", "test")).job_id
    store = repo.path / ".git/threadle"
    original = store.rename(tmp_path / "original")
    repo.git("gc", "-q", "--prune=now")
    assert "which a clone does not copy" in cli("diff", job).err
    (tmp_path / "go").touch()
    assert (
        "which a clone does not copy" in threadle.resume(job, app=threadle_app, check=False).error
    )
    shutil.copytree(
        original, store, symlinks=True, dirs_exist_ok=True, ignore=shutil.ignore_patterns("exclude")
    )
    threadle.resume(job, app=threadle_app)
    assert repo.read("a.txt") == lines(1)
