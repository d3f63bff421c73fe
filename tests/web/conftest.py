import shutil
import socket
from pathlib import Path

import pytest

from tests.graphs import wait_for
from tests.web.served import Server


@pytest.fixture
def serve(cli, threadle_home):
    """Starts a server on a free port. One that is still up at the end must exit cleanly."""
    servers = []

    def serve(*args):
        servers.append(Server(cli, threadle_home, *(args or ("--no-open",)), "--port", 0))
        return servers[-1]

    yield serve
    for server in servers:
        if server.process.returncode is None:
            server.stop()


@pytest.fixture
def server(serve):
    return serve()


@pytest.fixture
def closed_port():
    """One that is ours, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


class Calls:
    """What the provider `probe` has been asked."""

    def hold(self, name):
        Path(f"hold-{name}").touch()

    def release(self, name):
        Path(f"hold-{name}").unlink()

    @property
    def log(self):
        return [line.split() for line in Path("calls").read_text().splitlines()]

    @property
    def started(self):
        return [name for what, name, _ in self.log if what == "start"]

    def pid_of(self, name):
        return int(wait_for(lambda: [pid for _, n, pid in self.log if n == name])[-1])


@pytest.fixture
def calls(tmp_path, monkeypatch, project):
    """Installs the probe plugin for processes started from now on."""
    (info := tmp_path / "site/probe-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: probe\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[threadle]\nprobe = probe_plugin\n")
    shutil.copy(Path(__file__).with_name("probe_plugin.py"), info.parent)
    monkeypatch.setenv("PYTHONPATH", str(info.parent))
    (project / "calls").touch()
    yield Calls()
    for hold in project.glob("hold-*"):
        hold.unlink()


@pytest.fixture
def gated(flow):
    return flow.prompt("p", "draft").add("gate", "approval", "p").output("out", "gate")
