import textwrap
from pathlib import Path

import pytest

import threadle
from tests.cli.conftest import catalog, main, saved  # noqa: F401


@pytest.fixture
def write():
    """Writes indented text, or bytes as they are, and returns the path."""

    def write(content, path="flow.yaml"):
        if isinstance(content, str):
            content = textwrap.dedent(content).removeprefix("\n").encode()
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_bytes(content)
        return path

    return write


@pytest.fixture
def load(write, threadle_app):
    """The graph's document."""
    return lambda content: threadle.find_target(threadle_app, write(content)).graph.document


@pytest.fixture
def refusal(write, run, scripted):
    """The problems that keep it from running."""

    def refusal(content):
        with pytest.raises(threadle.Refused) as caught:
            run(write(content), approve_all=True)
        assert scripted.prompts == []
        return caught.value.problems

    return refusal
