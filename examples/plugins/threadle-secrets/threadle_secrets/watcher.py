"""Tells the server's listeners when a graph is saved with a secret in it."""

import contextlib
from collections.abc import Callable
from typing import Any

import trio

from threadle import App, Watcher
from threadle_secrets.scan import scan_file

POLL_S = 2.0


async def watch(app: App, publish: Callable[[str, dict[str, Any]], None]) -> None:
    scanned: dict[str, tuple[int, int]] = {}
    while True:
        for graph_id in app.graphs.ids():
            path = app.graphs.path(graph_id)
            with contextlib.suppress(FileNotFoundError):
                stamp = (status := path.stat()).st_mtime_ns, status.st_size
                if scanned.get(graph_id) != stamp:
                    scanned[graph_id] = stamp
                    if findings := await trio.to_thread.run_sync(scan_file, path):
                        publish("secrets.found", {"graphId": graph_id, "findings": findings})
        await trio.sleep(POLL_S)


WATCHER = Watcher("secrets", watch)
