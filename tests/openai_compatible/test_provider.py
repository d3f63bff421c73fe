import socket

import pytest
import trio

import threadle
from threadle.testing.provider_contract import ANSWER, REASON, Backend, ProviderContract

ID = "openai-compatible"
SHAPE = {"type": "object", "properties": {"ok": {"type": "boolean"}}, "required": ["ok"]}


class TestContract(ProviderContract):
    @pytest.fixture
    def backend(self, server, configure, tmp_path):
        def arrange(outcome):
            server.answer(ANSWER)
            server.error = (400, REASON) if outcome == "fail" else None
            if outcome == "hang":
                server.events[3:] = [None]

        def prompts():
            return [body["messages"][-1]["content"] for body in server.bodies]

        return Backend(threadle.App().registry.providers[ID], tmp_path, arrange, prompts)


def test_lines_are_logged_before_the_stream_ends(ask, server, configure):
    configure(agentSilenceMs=1000)
    server.answer("one\u2028line\nrest")
    thought = {"choices": [{"delta": {"reasoning": "hm"}}]}
    server.events = [b": ping\r\n\r\n", thought, *server.events[:-3], None]
    events = []
    assert "was silent for 1 s" in ask(on_event=events.append).error
    said = [(e.lane, e.line.partition(": ")[2]) for e in events if isinstance(e, threadle.Log)]
    assert [each for each in said if each[0] != "meta"] == [
        ("thinking", "hm"),
        ("text", "one\u2028line"),
    ]


def test_serial_items_share_a_conversation(ask, server):
    assert ask("a\nb \ud83d\nc").status == "done"
    contents = [message["content"] for message in server.bodies[-1]["messages"]]
    assert contents == ["a", "hello", "b ?", "hello", "c"]


def test_nothing_is_free_unless_the_user_says_so(ask, server, configure):
    spend = ask().spend
    assert (spend.tokens, spend.unpriced_calls, spend.usd > 0) == (35, 1, True)
    configure(prices={"tiny": {"input": 0, "output": 0}})
    assert ask().spend.usd == 0
    for usage in (None, {"prompt_tokens": 0, "completion_tokens": 0}):
        server.answer("hello", usage=usage)
        assert ask().spend.usd == 0.25


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        ({"access": "edit"}, "cannot edit"),
        ({"allowedTools": ["WebFetch"]}, "cannot use WebFetch"),
        ({"ref": {"provider": ID, "name": "reviewer"}}, 'has no agent "reviewer"'),
    ],
)
def test_a_node_that_needs_tools_is_refused(ask, server, data, problem):
    with pytest.raises(threadle.Refused, match=problem):
        ask(**data)
    assert server.bodies == []


@pytest.mark.parametrize(
    ("ending", "error"),
    [
        ([], "ended before tiny had finished"),
        ([{"choices": [{"delta": {}, "finish_reason": "length"}]}], "is not whole"),
        ([{"error": {"message": "out of memory"}}], "out of memory"),
        ([b'error: {"code": 400, "message": "too long"}\n\n'], "too long"),
        ([b'data: {"choices": [{"del'], "failed while answering"),
    ],
)
def test_half_an_answer_fails_and_is_charged(ask, server, ending, error):
    server.events[3:] = ending
    result = ask()
    assert error in result.error
    assert result.spend.usd > 0


def test_a_request_that_reaches_no_model_is_not_charged(ask, server, configure):
    server.error = (404, "model not found")
    refused = ask()
    assert "answered 404: model not found. Check the model's name" in refused.error
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        configure(openaiBaseUrl=f"http://127.0.0.1:{deaf.getsockname()[1]}/v1")
        unreached = ask()
    assert "Start the server" in unreached.error
    assert refused.spend.usd == unreached.spend.usd == 0


def test_only_the_named_key_is_sent(ask, server, configure, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for-another-server")
    monkeypatch.delenv("CHAT_KEY", raising=False)
    ask()
    configure(openaiKeyVariable="CHAT_KEY")
    with pytest.raises(threadle.Refused, match="CHAT_KEY holds no key"):
        ask()
    monkeypatch.setenv("CHAT_KEY", "dummy\r\n")
    ask()
    assert server.keys == [None, "Bearer dummy"]


def test_it_follows_a_change_of_the_settings(configure):
    provider = threadle.App().registry.providers[ID]
    assert provider.missing() is None
    configure(openaiBaseUrl="localhost:11434")
    assert "must be a URL such as" in provider.missing()


def test_the_default_model(ask, server, configure):
    ask(model="default")
    server.models = ["tiny", "large"]
    assert trio.run(threadle.App().registry.providers[ID].models, ".") == server.models
    assert "has 2 models, so `default` names none" in ask(model="default").error
    configure(models={ID: "large"}, openaiBaseUrl=f"{server.url}/")
    ask(model="default")
    assert [body["model"] for body in server.bodies] == ["tiny", "large"]


def test_auto_takes_it_only_as_a_last_resort(ask, server, configure, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert ask(provider="auto").outputs == {"out": "hello"}
    configure(openaiBaseUrl=None)
    with pytest.raises(threadle.Refused, match="no agent CLI is installed"):
        ask(provider="auto")
    configure()
    (tmp_path / "cursor-agent").write_text("#!/bin/sh\nexit 3\n")
    (tmp_path / "cursor-agent").chmod(0o755)
    monkeypatch.setenv("HOME", str(tmp_path))
    assert "cursor exited 3" in ask(provider="auto").error
    assert len(server.bodies) == 1


@pytest.mark.parametrize(
    "data",
    [{"access": "read"}, {"access": "edit"}, {"allowedTools": ["Read"]}, {"isolation": "worktree"}],
)
def test_auto_never_takes_it_for_a_node_that_needs_files(ask, server, configure, data):
    configure(preferredProvider=ID)
    with pytest.raises(threadle.Refused, match="no agent CLI is installed"):
        ask(provider="auto", **data)
    assert server.bodies == []


@pytest.mark.parametrize("closed", [{}, {"additionalProperties": False}])
def test_the_server_is_given_the_schema(ask, server, closed):
    server.answer('{"ok": true}')
    assert ask(outputSchema=SHAPE | closed).outputs == {"out": '{"ok":true}'}
    given = {"name": "answer", "schema": SHAPE | closed, "strict": bool(closed)}
    (body,) = server.bodies
    assert body["response_format"] == {"type": "json_schema", "json_schema": given}


def test_a_server_that_takes_no_schema_is_asked_in_words(ask, server):
    server.takes_schemas = False
    server.answer('{"ok": true}')
    result = ask(outputSchema=SHAPE)
    assert (result.outputs, result.spend.tokens) == ({"out": '{"ok":true}'}, 35)
    server.answer('{"ok": 1}')
    assert "even after a repair" in ask(outputSchema=SHAPE).error


def test_a_refusal_fails(ask, server):
    server.events[1:1] = [{"choices": [{"delta": {"refusal": "I cannot."}}]}]
    assert "tiny refused: I cannot." in ask().error


def test_spent_credit_is_not_tried_again(ask, server):
    server.error = (429, "You exceeded your current quota")
    result = ask()
    assert ("Add credit" in result.error, result.spend.usd) == (True, 0)


@pytest.mark.parametrize("ceiling", [None, 5])
def test_a_run_with_a_ceiling_says_how_far_it_holds(ask, heard, ceiling):
    assert ask(max_spend=ceiling, on_event=heard).status == "done"
    assert any("only between its calls" in line for line in heard.lines) == bool(ceiling)


def test_effort_and_system(flow, server, configure):
    server.answer("hello")
    flow.prompt("p", "hi").agent("a", "p", provider=ID, model="m", effort="low", system="Be brief.")
    threadle.run(flow.document)
    (body,) = server.bodies
    assert body["reasoning_effort"] == "low"
    assert [tuple(each.values()) for each in body["messages"]] == [
        ("system", "Be brief."),
        ("user", "hi"),
    ]
