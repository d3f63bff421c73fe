"""The built-in providers and node types pass the suites that strangers' must."""

import re
from pathlib import Path

import pytest

from tests.custom_nodes.support import Shelf
from tests.providers.calls import HANG, StandIn
from threadle.testing.mock_model import Reply
from threadle.testing.node_contract import Example, NodeTypeContract
from threadle.testing.provider_contract import ANSWER, REASON, Backend, ProviderContract
from threadle_cursor.provider import Cursor


class TestRealClis(ProviderContract):
    @pytest.fixture(params=["claude-code", "opencode", "codex", "gemini", "copilot"])
    def backend(self, request, real_cli, mock_model, threadle_app):
        cli = real_cli(request.param)
        replies = {
            "answer": Reply(ANSWER),
            "fail": Reply(REASON, status=400),
            "hang": Reply(ANSWER, ending="hang"),
        }

        def arrange(outcome):
            mock_model.script = lambda _: replies[outcome]

        provider = threadle_app.registry.providers[cli.provider]
        return Backend(
            provider, cli.project, arrange, lambda: mock_model.prompts, {"model": cli.model}
        )


class TestCursor(ProviderContract):
    @pytest.fixture
    def backend(self, tmp_path, project, monkeypatch):
        monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
        result = {"type": "result", "subtype": "success", "result": ANSWER}
        steps = {
            "answer": [{**result, "usage": {"inputTokens": 7, "outputTokens": 3}}],
            "fail": [["stderr", REASON], ["exit", 1]],
            "hang": [HANG],
        }

        def arrange(outcome):
            return StandIn(tmp_path, "cursor-agent", steps[outcome])

        def prompts():
            try:
                return [cli.seen["stdin"]] if cli.seen else []
            except ValueError:  # It is still being written.
                return []

        cli = arrange("answer")
        return Backend(Cursor(), project, arrange, prompts)


class TestAsk(NodeTypeContract):
    node_type = "ask"
    examples = (Example({"question": "Which?", "choices": ["a", "b"], "default": "b"}, gives="b"),)


class TestFail(NodeTypeContract):
    node_type = "fail"
    examples = (Example({"message": "No."}, ["text"], wired=["fail"]),)


class TestPrompt(NodeTypeContract):
    node_type = "prompt"
    examples = (Example({"text": "hi"}, gives="hi"),)


class TestConvert(NodeTypeContract):
    node_type = "prompt-convert"
    examples = (Example({"template": "<{{input}}>"}, ["a"], "<a>"),)


class TestData(NodeTypeContract):
    node_type = "data"
    examples = (Example({"valueType": "json"}, ['{"a": 1}']), Example({"value": "x"}, gives="x"))


class TestDelay(NodeTypeContract):
    node_type = "delay"
    examples = (Example({"ms": 1}, ["a"], "a"),)
    slow = Example({"ms": 300_000}, ["a"])


class TestOutput(NodeTypeContract):
    node_type = "output"
    examples = (Example({}, ["a", "b"], "a"),)


class TestAgent(NodeTypeContract):
    node_type = "agent-def"
    examples = (Example({"ref": {"provider": "auto"}, "model": "default"}, ["a"], "<a>"),)


class TestIterator(NodeTypeContract):
    node_type = "iterator"
    examples = (Example({"splitMode": "lines"}, ["a\nb"]), Example({"splitMode": "json"}, ["[1]"]))


class TestKnot(NodeTypeContract):
    node_type = "knot"
    examples = (
        Example({"strategy": "majority"}, ["a", "b", "b"], "b"),
        Example({"strategy": "synthesize", "provider": "auto", "model": "default"}, ["a", "b"]),
    )


class TestTripwire(NodeTypeContract):
    node_type = "tripwire"
    examples = (Example({"mode": "content", "action": "park", "pattern": "^a"}, ["b"], "b"),)


class TestJudge(NodeTypeContract):
    node_type = "judge"
    examples = tuple(
        Example({"matchers": [{"port": port, "kind": "regex", "pattern": "^a"}]}, [text], text)
        for port, text in [("pass", "a"), ("fail", "a"), ("fail", "b")]
    )


class TestUntil(NodeTypeContract):
    node_type = "until"
    examples = (Example({}, ["a"], "a"),)


class TestApproval(NodeTypeContract):
    node_type = "approval"
    examples = (Example({}, ["a"], "a"),)


class TestCustom(NodeTypeContract):
    node_type = "custom"
    examples = (Example({"ref": {"name": "copy"}}, ["a"], "a"),)
    slow = Example({"ref": {"name": "wait"}}, ["a"])

    @pytest.fixture(autouse=True)
    def _nodes(self, threadle_home):
        shelf = Shelf(threadle_home / "nodes")
        shelf.shell("copy", "cat")
        shelf.shell("wait", "sleep 300")


def test_no_built_in_node_type_is_left_out(threadle_app):
    """A plugin's suites stand beside its own tests, whose fixtures they need."""
    suite = r'\(\w*Contract\):\n(?:    .*\n)*?    node_type = "([\w-]+)"'
    files = Path(__file__).parent.parent.rglob("test_*.py")
    tested = {name for file in files for name in re.findall(suite, file.read_text())}
    assert {name for name, each in threadle_app.registry.node_types.items() if each.run} <= tested
