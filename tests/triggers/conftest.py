import contextlib
import json
import sys
from pathlib import Path

import pytest
import trio

import threadle
from tests.web.conftest import calls, gated, serve, server  # noqa: F401
from threadle.sdk.detached import DetachedJobs


@pytest.fixture
def write(threadle_home):
    """Writes `triggers.json`. An entry is a webhook on `hello-wire` unless it says otherwise."""

    def write(*entries):
        whole = [{"id": "t", "graphId": "hello-wire", "kind": "webhook", **e} for e in entries]
        threadle.private_folder(threadle_home)
        content = json.dumps({"triggers": whole}).encode()
        threadle.write_atomically(threadle_home / "triggers.json", content)
        return threadle_home / "triggers.json"

    return write


@pytest.fixture
def save(threadle_app):
    def save(flow, graph_id="flow"):
        threadle_app.graphs.save(graph_id, flow.document)
        return graph_id

    return save


@pytest.fixture
def hosting(threadle_app, project):
    """`async with hosting()` is one life of a server's jobs, in this process."""

    @contextlib.asynccontextmanager
    async def hosting():
        with DetachedJobs.opened(threadle_app, str(project), lambda: None) as jobs:
            async with trio.open_nursery() as nursery:
                await nursery.start(jobs.run)
                yield jobs
                jobs.close()

    return hosting


class Inbox:
    """A notifier's command that keeps what it is sent."""

    def __init__(self, path: Path):
        self._path = path
        path.touch()
        keep = "import sys; open(sys.argv[1], 'a').write(sys.stdin.read())"
        self.command = [sys.executable, "-S", "-c", keep, str(path)]

    @property
    def news(self):
        return [json.loads(line) for line in self._path.read_text().splitlines()]

    @property
    def statuses(self):
        return [each["status"] for each in self.news]


@pytest.fixture
def inbox(tmp_path):
    return Inbox(tmp_path / "in box; $HOME")
