import json

import pytest

from tests.git.conftest import empty_repo, repo, settings  # noqa: F401
from tests.sandbox.support import serving


@pytest.fixture
def server(monkeypatch):
    for name in ("http_proxy", "https_proxy", "no_proxy", "all_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    with serving() as server:
        yield server


@pytest.fixture
def inside(flow, run, heard, threadle_app):
    """Runs a shell script in a sandbox, and returns all that it prints."""

    def inside(script, *arguments, **data):
        vars(threadle_app).pop("settings", None)
        flow.document["nodes"].clear(), flow.document["edges"].clear()
        argv = ["sh", "-c", f"exec 2>&1; {script}\ntrue", "sh", *map(str, arguments)]
        flow.add("c", "command", argv=argv, **{"isolation": "sandbox", **data}).output("out", "c")
        inside.result = result = run(json.loads(json.dumps(flow.document)), on_event=heard)
        assert result.status == "done", result.error
        return result.outputs["out"].strip()

    return inside
