"""Databases in a config dir that other machines use too."""

import contextlib
import sqlite3

import pytest

import threadle
from threadle.store import sqlite
from threadle.store.journal.jobs import Journal


@pytest.fixture
def mount(tmp_path, monkeypatch):
    """`mount(folder, "nfs4")` adds a line to the kernel's table, as threadle reads it."""
    (table := tmp_path / "mounts").write_text("/dev/sda1 / ext4 rw 0 0\n")
    monkeypatch.setattr(sqlite, "_MOUNTS", table)

    def mount(folder, kind):
        escaped = str(folder.resolve()).replace(" ", r"\040")
        table.write_text(f"{table.read_text()}host:/export {escaped} {kind} rw 0 0\n")
        sqlite._is_shared.cache_clear()

    return mount


def mode_of(path):
    with contextlib.closing(sqlite3.connect(path)) as db:
        return db.execute("PRAGMA journal_mode").fetchone()[0]


@pytest.mark.parametrize(
    ("kind", "mode"),
    [
        *((kind, "delete") for kind in ("nfs", "nfs4", "cifs", "smbfs", "fuse.sshfs", "lustre")),
        *((kind, "wal") for kind in ("ext4", "btrfs", "overlay", "apfs", "fuseblk")),
    ],
)
def test_the_nearest_mount_decides(mount, tmp_path, kind, mode):
    (folder := tmp_path / "my home").mkdir()
    (link := tmp_path / "link").symlink_to(folder)
    mount(tmp_path, "nfs")
    mount(folder, "autofs")
    mount(folder, kind)
    sqlite.open_database(link / "new/a.db", 1).close()
    assert mode_of(folder / "new/a.db") == mode


def test_a_journal_leaves_wal_for_good_and_keeps_its_jobs(mount, threadle_home):
    jobs = []
    for kind, mode in (("ext4", "wal"), ("nfs4", "delete"), ("ext4", "delete")):
        mount(threadle_home, kind)
        jobs.append(threadle.run("hello-wire").job_id)
        assert mode_of(threadle_home / "journal.db") == mode
    with Journal(threadle_home) as journal:
        assert [journal.job(each).status for each in jobs] == ["done"] * 3
