import pytest

from tests.web.conftest import serve  # noqa: F401
from threadle.services import Sessions
from threadle_claude.reader import ClaudeReader


@pytest.fixture
def ask(flow):
    return flow.prompt("p", "hi").agent("a", "p").output("out", "a")


@pytest.fixture
def stored(scripted, threadle_app, monkeypatch):
    """The scripted provider, in place of Claude Code, keeps its sessions in that one's format."""
    monkeypatch.delitem(threadle_app.registry.providers, "claude-code")
    scripted.reader = ClaudeReader
    scripted.usd = None
    return scripted


@pytest.fixture
def sessions(threadle_app):
    return threadle_app.registry.service(Sessions)
