"""The parent of a sandbox on macOS: `seatbelt_parent REPORT HOSTS SANDBOX-EXEC PROFILE ARGV...`.

Like `outside` on Linux, it serves the proxy, and ends as the program has.
"""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from threadle_sandbox.inside import proxy_variables
    from threadle_sandbox.outside import end_with, note
    from threadle_sandbox.proxy import Proxy
else:
    from inside import proxy_variables
    from outside import end_with, note
    from proxy import Proxy


def main() -> None:
    report, hosts, sandbox_exec, profile, *argv = sys.argv[1:]
    # A stop signals every process. The program must get to answer it, so its parent holds still.
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda number, frame: None)
    listener = socket.create_server(("127.0.0.1", 0))
    proxy = Proxy(hosts.split(), lambda host: note(report, "host", host))
    threading.Thread(target=_serve, args=(proxy, listener), daemon=True).start()
    port = listener.getsockname()[1]
    # Not in TMPDIR, whose long name would leave no room for a socket's.
    with tempfile.TemporaryDirectory(
        prefix="threadle-", dir="/tmp", ignore_cleanup_errors=True
    ) as name:
        root = os.path.realpath(name)
        env = {name: each for name, each in os.environ.items() if name.startswith("THREADLE_")}
        env |= {name.decode(): each.decode() for name, each in proxy_variables(port).items()}
        env |= _make_private(root, json.loads(os.environ["PLAN"]))
        settings = ("-D", f"PRIVATE={root}", "-D", f"PROXY=localhost:{port}", "-p", profile)
        try:
            os.chdir(env["PWD"])
            if not shutil.which(argv[0], path=env.get("PATH")):
                raise OSError("there is no such program")
            code = subprocess.call([sandbox_exec, *settings, *argv], env=env, close_fds=False)
        except OSError as error:
            note(report, "error", f"cannot start {argv[0]}: {error}")
            code = 127
    end_with(code)


def _serve(proxy: Proxy, listener: socket.socket) -> None:
    while True:
        proxy.accept(listener.fileno(), None)


def _make_private(root: str, plan: dict[str, Any]) -> dict[str, str]:
    """Returns the program's environment."""
    for folder in plan["folders"]:
        Path(root + folder).mkdir(parents=True, exist_ok=True)
    for path, content in plan["files"].items():
        Path(root + path).write_bytes(bytes.fromhex(content))
    for path, target in plan["links"].items():
        Path(root + path).parent.mkdir(parents=True, exist_ok=True)
        Path(root + path).symlink_to(target)
    return {**plan["env"], **{name: root + path for name, path in plan["moved"].items()}}
