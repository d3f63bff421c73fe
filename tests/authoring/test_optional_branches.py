"""`check` says which steps an arm that is not taken will skip, and how to merge such branches."""

import pytest

from tests.graphs import Flow


def reviewers():
    flow = Flow().settings(spendTripwireUsd=1).prompt("p", "x")
    for name in "ab":
        flow.add(f"if-{name}", "tripwire", "p", mode="content", pattern=name, action="skip")
        flow.agent(name, f"if-{name}")
    return flow


def through_a_knot(*sources):
    return reviewers().add("k", "knot", *sources, strategy="concat").agent("sum", "k")


@pytest.mark.parametrize(
    ("flow", "node", "words"),
    [
        (reviewers().agent("sum", "a", "b"), "sum", "wire them into a knot"),
        (reviewers().convert("c", "", "a", "b").agent("sum", "c"), "c", "wire them into a knot"),
        (through_a_knot("p", "a", "b"), "k", "wire the other arm into this knot"),
        (through_a_knot("a", "b"), None, ""),
    ],
)
def test_check_explains_how_to_merge(main, flow, node, words):
    report = main("check", flow.output("out", "sum").save(), "--strict", "--json").json
    notes = [each for each in report["notes"] if "skipped" in each["message"]]
    assert (report["ok"], [each["node"] for each in notes]) == (True, [node] if node else [])
    assert all(words in each["message"] and '"if-a"' in each["message"] for each in notes)
