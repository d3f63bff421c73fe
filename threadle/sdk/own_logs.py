"""Finds the files that this process prints into, whose growth is no change to a project."""

import contextlib
import os
import stat
from pathlib import Path


def own_logs() -> list[Path]:
    """Where stdout and stderr go by `>` or `| tee`."""
    logs: list[str] = []
    with contextlib.suppress(OSError):
        kinds = {stat.S_IFMT(os.fstat(fd).st_mode) for fd in (1, 2)}
        if not kinds & {stat.S_IFREG, stat.S_IFIFO}:
            return []
        import psutil

        with contextlib.suppress(psutil.Error):
            me = psutil.Process()
            if stat.S_IFREG in kinds:
                logs += [file.path for file in me.open_files() if file.fd in (1, 2)]
            for sibling in psutil.Process(me.ppid()).children() if stat.S_IFIFO in kinds else ():
                if sibling.name() == "tee":
                    logs += [file.path for file in sibling.open_files()]
    return list(map(Path, logs))
