"""The process in which a workflow's file runs.

Every run waits for its imports. So it is here, and not in the plugin, whose package needs pluggy.
"""

from __future__ import annotations

import contextlib
import json
import os
import sys
import threading
import time
import types
from pathlib import Path
from typing import IO, Any

from threadle.errors import UsageError
from threadle.sdk.flows.definition import LOADING, Workflow
from threadle.sdk.flows.link import Link
from threadle.sdk.flows.serving import serve

_GRACE_S = 0.5
"""How long the user's `finally` blocks get after a stop."""


def main() -> None:
    replies, requests = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # What the user's code reads and prints must not meet the messages.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    lock = threading.Lock()

    def write(line: str) -> None:
        with lock:
            requests.write(f"{line}\n".encode())
            requests.flush()

    link, start = Link(write), json.loads(replies.readline())
    threading.Thread(target=_listen, args=(link, replies), daemon=True).start()
    serve(link, start, lambda: _load(Path(start["file"]), start["function"]))


def _listen(link: Link, replies: IO[bytes]) -> None:
    with contextlib.suppress(OSError, ValueError):
        for line in replies:
            link.deliver(line)
    link.close()
    time.sleep(_GRACE_S)
    os._exit(1)


def _load(path: Path, name: str) -> Workflow[..., Any]:
    # A __pycache__ in the project would count as a change to its files.
    sys.dont_write_bytecode = True
    sys.argv, sys.path[:0] = [str(path)], [str(path.parent)]
    # Under its own name, a json.py or a test.py would stand in for another module.
    module = sys.modules["__workflow__"] = types.ModuleType("__workflow__")
    module.__file__ = str(path)
    LOADING.append(str(path))
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    LOADING.clear()
    found = vars(module).get(name)
    if not isinstance(found, Workflow):
        raise UsageError(
            f'{path} has no workflow "{name}" at its top level. `@threadle.workflow` must be '
            "its first decorator; a nested function can only be resumed by `threadle.resume`."
        )
    return found


if __name__ == "__main__":
    main()
