import pytest
import trio

from threadle import StepError
from threadle.graph.values import SEPARATOR


def iterating(flow, text, split="lines", **data):
    return flow.prompt("p", text).add("i", "iterator", "p", splitMode=split, **data)


@pytest.mark.parametrize(
    ("split", "text", "items"),
    [
        ("lines", "\ufeff a \r\n\r\nb\u2028c\n", ["a", "b\u2028c"]),
        ("blocks", "a\nb\n \t\n\n c\r\n\r\nd", ["a\nb", "c", "d"]),
        ("json", ' [" a", 1.0, {"k": [null]}, true]', [" a", "1", '{"k":[null]}', "true"]),
        ("json", "[]", []),
        ("lines", " \n", []),
        ("lines", "", []),
    ],
)
def test_splitting(run, flow, scripted, heard, split, text, items):
    result = run(iterating(flow, text, split).agent("a", "i"), on_event=heard)
    assert (result.status, scripted.prompts) == ("done", items)
    assert f"∀ iterator: {len(items)} item(s) ({split})" in heard.lines


@pytest.mark.parametrize("text", ['{"a": 1}', "```json\n[1]\n```", "[1,"])
def test_json_must_be_a_bare_array(run, flow, text):
    assert "iterator: input is not a JSON array" in run(iterating(flow, text, "json")).error


@pytest.mark.parametrize(("most", "kept"), [(2, "ab"), (3, "abc"), (0, "abc"), (-1, "abc")])
def test_max_items_cuts_with_a_warning(run, flow, scripted, heard, most, kept):
    run(iterating(flow, "a\nb\nc", maxItems=most).agent("a", "i"), on_event=heard)
    assert scripted.prompts == list(kept)
    assert any("maxItems keeps 2 of 3" in line for line in heard.lines) == (kept == "ab")


def test_other_nodes_get_the_whole_text(run, flow, scripted):
    iterating(flow, "a\nb").output("out", "i").add("d", "delay", "i", ms=0).agent("a", "d")
    assert (run(flow).outputs, scripted.prompts) == ({"out": "a\nb"}, ["a\nb"])


def test_serial_items_share_a_session(run, flow, scripted, heard):
    result = run(iterating(flow, "a\nb\nc").agent("a", "i").output("out", "a"), on_event=heard)
    assert result.outputs == {"out": SEPARATOR.join(["<a>", "<b>", "<c>"])}
    assert [request.session for request in scripted.requests] == [None, "session-1", "session-1"]
    assert "∀ a: item 1/3" in heard.lines


def test_parallel_items_have_fresh_sessions_and_keep_their_order(timed_run, flow, scripted):
    ended = []

    async def script(request, emit):
        await trio.sleep(int(request.prompt[1]))
        ended.append(request.prompt)
        return request.prompt

    scripted.script = script
    iterating(flow, "9\n5\n1", mode="parallel").convert("c", "#{{input}}", "i")
    assert timed_run(flow.agent("a", "c").output("out", "a")).outputs == {
        "out": SEPARATOR.join(["#9", "#5", "#1"])
    }
    assert ended == ["#1", "#5", "#9"]
    assert {request.session for request in scripted.requests} == {None}


def test_items_pass_through_converters_agents_and_bypassed_nodes(run, flow):
    iterating(flow, "a\nb").convert("c", "({{input}})", "i").agent("a", "c")
    flow.add("off", "delay", "a", ms=9, bypassed=True).agent("b", "off").output("out", "b")
    assert run(flow).outputs == {"out": SEPARATOR.join(["<<(a)>>", "<<(b)>>"])}


def test_text_beside_items_goes_before_each(run, flow, scripted):
    run(iterating(flow, "a\nb").add("d", "data", value="Review:").agent("a", "i", "d"))
    assert scripted.prompts == [f"Review:{SEPARATOR}a", f"Review:{SEPARATOR}b"]


def test_no_items_means_no_calls_even_beside_text(run, flow, scripted):
    result = run(iterating(flow, "").prompt("q", "Review:").agent("a", "i", "q").output("out", "a"))
    assert (result.status, result.outputs, scripted.prompts) == ("done", {}, [])


@pytest.mark.parametrize(("mode", "calls"), [("serial", "abb"), ("parallel", "abbc")])
def test_only_the_failed_item_is_retried(timed_run, flow, scripted, mode, calls):
    def script(request, emit):
        if request.prompt == "b":
            raise StepError("boom")
        return "fine"

    scripted.script = script
    result = timed_run(iterating(flow, "a\nb\nc", mode=mode).agent("a", "i", retry=1))
    assert result.error == 'node "a": item 2 of 3 failed: boom'
    assert sorted(scripted.prompts) == list(calls)
