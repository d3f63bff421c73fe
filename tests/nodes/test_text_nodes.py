"""prompt, prompt-convert, data, delay, output and note."""

import pytest
import trio

from threadle import Refused


def test_a_typed_prompt_is_checked_and_not_rewritten(run, flow):
    result = run(flow.prompt("p", " 1.0 ", valueType="float").output("out", "p"))
    assert result.outputs == {"out": " 1.0 "}
    flow.node("p")["data"]["valueType"] = "int"
    assert run(flow).error == 'node "p": prompt is typed int but not an int: "1.0"'


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("<{{input}}|{{input}}>", "<$& \\1\n\n$$|$& \\1\n\n$$>"),
        ("Fix:", "Fix:\n\n$& \\1\n\n$$"),
        (" \n", "$& \\1\n\n$$"),
        ("{{input}}", "$& \\1\n\n$$"),
    ],
)
def test_convert(run, flow, template, expected):
    flow.prompt("b", "$$").prompt("a", "$& \\1").prompt("empty", "")
    flow.convert("c", template, "a", "empty", "b").output("out", "c")
    assert run(flow).outputs == {"out": expected}


def test_data_holds_a_value_in_canonical_form(run, flow, heard):
    flow.add("d", "data", value=" TRUE", valueType="bool").output("out", "d")
    assert run(flow, on_event=heard).outputs == {"out": "true"}
    assert "◇ data → bool" in heard.lines


def test_data_coerces_its_input(run, flow):
    flow.prompt("p", "```json\n[1, 2]\n```").add("d", "data", "p", value="old", valueType="json")
    assert run(flow.output("out", "d")).outputs == {"out": "[1,2]"}
    flow.node("d")["data"]["valueType"] = "int"
    assert run(flow).error.startswith('node "d": not an int: "```json')


def test_wired_data_never_falls_back_on_an_old_value(run, flow):
    result = run(flow.prompt("p", "").add("d", "data", "p", value="old").output("out", "d"))
    assert (result.outputs, result.nodes["d"].status) == ({}, "idle")


def test_delay(timed_run, flow):
    times = {}

    def note(event):
        times[getattr(event, "line", None)] = trio.current_time()

    flow.prompt("a", "a").prompt("b", "b").add("d", "delay", "a", "b", ms=1500).output("out", "d")
    assert timed_run(flow, on_event=note).outputs == {"out": "a\n\nb"}
    assert times["⇤ output: a\n\nb"] - times["◷ delay 1.5s"] >= 1.5


@pytest.mark.parametrize("ms", [-1, 300_001, "5", 0.5])
def test_a_delays_limits(run, flow, ms):
    with pytest.raises(Refused, match=r'node "d": data\.ms: must be'):
        run(flow.prompt("p", "x").add("d", "delay", "p", ms=ms))


def test_an_output_takes_the_first_text_and_passes_it_on(run, flow, heard):
    flow.prompt("empty", "").prompt("b", "b").prompt("a", "a" * 600)
    flow.output("out", "empty", "a", "b").output("next", "out").output("none", "empty")
    result = run(flow, on_event=heard)
    assert result.outputs == {"out": "a" * 600, "next": "a" * 600}
    assert result.nodes["none"].status == "idle"
    assert f"⇤ output: {'a' * 500}…" in heard.lines


def test_a_note_is_ignored(run, flow):
    result = run(flow.add("n", "note", text="{{param:x}}").prompt("p", "x").output("out", "n", "p"))
    assert (result.outputs, result.nodes["n"].status) == ({"out": "x"}, "idle")
