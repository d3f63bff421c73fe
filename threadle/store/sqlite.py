"""Opens the SQLite databases of threadle and its plugins, in a journal mode that is safe there."""

from __future__ import annotations

import functools
import os
import re
import sqlite3
import time
from pathlib import Path

from threadle.store.files import private_folder

_MOUNTS = Path("/proc/self/mounts")
# Network and cluster file systems, folders shared with a virtual machine, and FUSE (sshfs, rclone).
_SHARED_TYPES = re.compile(
    r"nfs\d?|cifs|smb\w*|afpfs|webdav|afs|ceph|lustre|gpfs|beegfs|panfs|wekafs|pvfs2|gfs2|ocfs2"
    r"|9p|virtiofs|drvfs|vboxsf|prl_fs|vmhgfs|fakeowner|(mac|osx)?fuse(\..*)?"
)
_RETRY_S = 0.01


def open_database(path: Path, timeout_s: float) -> sqlite3.Connection:
    """The connection is in autocommit mode. A missing file is made, readable by the user alone.

    A write-ahead log needs memory that all its users share, which two machines do not. So a
    database on a network file system gets a rollback journal. It keeps that, since the machine
    that serves the folder sees a local disk.
    """
    if not path.exists():
        private_folder(path.parent)
        path.touch(0o600)  # SQLite gives its other files the same mode.
    db = sqlite3.connect(path, timeout=timeout_s, isolation_level=None, check_same_thread=False)
    try:
        is_new = not db.execute("PRAGMA schema_version").fetchone()[0]
        if is_new:
            # Space can then be given back bit by bit, with no room for a second copy.
            _set(db, "auto_vacuum = INCREMENTAL", timeout_s)
        if _is_shared(path):
            _set(db, "journal_mode = DELETE", timeout_s)
        elif is_new:
            _set(db, "journal_mode = WAL", timeout_s)
    except BaseException:
        db.close()
        raise
    return db


def _set(db: sqlite3.Connection, pragma: str, timeout_s: float) -> None:
    """A change of mode ignores the busy timeout, as when two first runs meet."""
    deadline = time.monotonic() + timeout_s
    while True:
        try:
            db.execute(f"PRAGMA {pragma}").fetchall()
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(_RETRY_S)


@functools.cache
def _is_shared(path: Path) -> bool:
    real, types = path.resolve(), _mount_types()
    kind = next((types[str(at)] for at in (real, *real.parents) if str(at) in types), "")
    return bool(_SHARED_TYPES.fullmatch(kind))


def _mount_types() -> dict[str, str]:
    """The file systems' types, by mount point. Of several mounts there, the last hides the
    others."""
    if not _MOUNTS.exists():
        import psutil  # Too slow to load for every command where a file tells the same.

        return {each.mountpoint: each.fstype for each in psutil.disk_partitions(all=True)}
    rows = (line.split(" ") for line in os.fsdecode(_MOUNTS.read_bytes()).split("\n") if line)
    return {re.sub(r"\\(\d{3})", lambda code: chr(int(code[1], 8)), row[1]): row[2] for row in rows}
