import json

import pytest

import threadle
from tests.openai_compatible.chat_server import serving


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with serving() as server:
        yield server


@pytest.fixture
def configure(server, threadle_home):
    """Writes the settings, which by default name the server."""

    def configure(**settings):
        threadle_home.mkdir(exist_ok=True)
        text = json.dumps({"openaiBaseUrl": server.url, **settings})
        (threadle_home / "settings.json").write_text(text)

    configure()
    return configure


@pytest.fixture
def ask(configure, tmp_path):
    def ask(text="hi", *, provider="openai-compatible", on_event=None, max_spend=None, **data):
        data = {"ref": {"provider": provider}, "model": "tiny", **data}
        nodes = [
            {"id": "in", "type": "prompt", "data": {"text": text}},
            {"id": "each", "type": "iterator", "data": {"splitMode": "lines"}},
            {"id": "agent", "type": "agent-def", "data": data},
            {"id": "out", "type": "output", "data": {}},
        ]
        wires = [("in", "each"), ("each", "agent"), ("agent", "out")]
        edges = [{"source": source, "target": target} for source, target in wires]
        graph = {"name": "Ask", "nodes": nodes, "edges": edges}
        return threadle.run(
            graph, directory=tmp_path, check=False, on_event=on_event, max_spend=max_spend
        )

    return ask
