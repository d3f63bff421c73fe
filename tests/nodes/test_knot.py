import pytest

from threadle.graph.values import SEPARATOR

CANDIDATES = f"### candidate 1\n\na\n\n### candidate 2\n\nb{SEPARATOR}Synthesize"


def merging(flow, texts, **data):
    for number, text in enumerate(texts):
        flow.prompt(f"p{number}", text, position={"x": 0, "y": -number})
    return flow.add("k", "knot", *(f"p{n}" for n in range(len(texts))), **data).output("out", "k")


@pytest.mark.parametrize(
    ("data", "texts", "expected"),
    [
        ({"strategy": "concat"}, [" a\n", " ", "b"], f"a{SEPARATOR}b"),
        ({"strategy": "concat", "separator": ""}, ["a", "b"], "ab"),
        ({"strategy": "concat"}, [" ", ""], None),
        ({"strategy": "first"}, [" ", " a", "b"], "a"),
        ({"strategy": "majority"}, ["long", "b", "B", " b "], "b"),
        ({"strategy": "majority"}, ["a", "bb", "cc"], "bb"),
        ({"strategy": "majority"}, ["a", "😀"], "😀"),
    ],
)
def test_strategies(run, flow, data, texts, expected):
    assert run(merging(flow, texts, **data)).outputs.get("out") == expected


def test_first_is_by_wire_and_not_by_time(timed_run, flow, heard):
    flow.prompt("a", "slow").prompt("b", "quick").add("d", "delay", "a", ms=500)
    flow.add("k", "knot", "d", "b", strategy="first").output("out", "k")
    assert timed_run(flow, on_event=heard).outputs == {"out": "slow"}
    assert "⋈ merge first: 2 inbound" in heard.lines


def test_synthesize_asks_a_read_only_agent_and_is_charged(run, flow, scripted):
    result = run(merging(flow, ["a", "b"], strategy="synthesize", provider="scripted", model="m"))
    (request,) = scripted.requests
    assert request.prompt.startswith(CANDIDATES)
    assert (request.model, request.access, request.session) == ("m", "read", None)
    assert (result.outputs, result.spend.usd) == ({"out": f"<{request.prompt}>"}, 0.01)


def test_synthesize_without_a_model_passes_the_request_on(run, flow, scripted, heard):
    result = run(merging(flow, "ab", strategy="synthesize", provider="scripted"), on_event=heard)
    assert result.outputs["out"].startswith(CANDIDATES)
    assert scripted.requests == []
    assert heard.lines[0].startswith('⚠ node "k": with no provider and model')
