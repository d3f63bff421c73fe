"""A key in the wrong place or spelling is refused; no key of the format is."""

import pytest

from tests.graphs import Flow
from threadle import Refused


def graph():
    flow = Flow(settings={}).prompt("p", "x").agent("a", "p").add("j", "judge", "a", matchers=[])
    flow.add("t", "tripwire", "j:unsure", mode="spend", action="abort")
    return flow.add("g", "group").output("out", "t")


PLACES = {
    "top": lambda flow: flow.document,
    "settings": lambda flow: flow.document["settings"],
    "agent": lambda flow: flow.node("a"),
    "data": lambda flow: flow.node("a")["data"],
    "ref": lambda flow: flow.node("a")["data"]["ref"],
    "tripwire": lambda flow: flow.node("t"),
    "frame": lambda flow: flow.node("g"),
    "edge": lambda flow: flow.document["edges"][2],
}


@pytest.mark.parametrize(
    ("place", "key", "value", "fix"),
    [
        ("data", "retry", 2, '"retry" goes on the node'),
        ("data", "continueOnError", True, '"continueOnError" goes on the node'),
        ("data", "muted", True, '"muted" goes on the node'),
        ("data", "spendTripwireUsd", 1, 'goes in "settings"'),
        ("data", "modle", "m", 'did you mean "model"'),
        ("data", "Access", "read", 'did you mean "access"'),
        ("data", "timeout", 5, 'did you mean "timeoutMs"'),
        ("agent", "access", "read", '"access" goes in the node\'s "data"'),
        ("agent", "model", "m", '"model" goes in the node\'s "data"'),
        ("agent", "ply", 2, 'goes in "settings"'),
        ("agent", "retries", 2, 'did you mean "retry"'),
        ("agent", "mute", True, 'did you mean "muted"'),
        ("ref", "model", "m", '"model" goes in the node\'s "data"'),
        ("tripwire", "thresholdUsd", 1, 'goes in the node\'s "data"'),
        ("frame", "graphFile", "f.json", 'goes in the node\'s "data"'),
        ("top", "spendTripwireUsd", 1, 'goes in "settings"'),
        ("top", "spendTripwireUSD", 1, '"spendTripwireUsd" goes in "settings"'),
        ("settings", "spendTripwire", 1, 'did you mean "spendTripwireUsd"'),
        ("settings", "maxSpend", 1, 'did you mean "spendTripwireUsd"'),
        ("settings", "retry", 1, "goes on the node"),
        ("edge", "port", "pass", 'did you mean "sourceHandle"'),
        ("edge", "sourceHandle", "pass", 'did you mean "out:pass"'),
        ("edge", "sourceHandle", "OUT:Pass", 'did you mean "out:pass"'),
    ],
)
def test_a_slip_is_refused_once(run, scripted, place, key, value, fix):
    PLACES[place](flow := graph())[key] = value
    with pytest.raises(Refused) as refusal:
        run(flow)
    (problem,) = refusal.value.problems
    assert fix in problem
    assert scripted.requests == []


def test_every_key_of_the_format_is_let_by(main):
    size = {"width": 1, "height": 1}
    ref = {"provider": "auto", "name": "default", "source": "builtin"}
    matcher = {"id": "m", "port": "pass", "kind": "regex", "pattern": "x", "caseSensitive": True}
    limits = dict.fromkeys(["thresholdUsd", "thresholdTokens", "thresholdMs", "minChars"], 1)
    data = {
        "prompt": {"text": "x", "valueType": "text"},
        "prompt-convert": {"template": "x"},
        "data": {"value": "x", "valueType": "text"},
        "delay": {"ms": 0},
        "output": {"content": "x", "preview": "x", "renderMode": "auto", "size": size},
        "agent-def": {"ref": ref, "model": "m", "permissionMode": "", "sandbox": ""}
        | {"askForApproval": "", "harnessExtras": True, "museReminders": True}
        | {"ignoreLocalMarkdown": True},
        "iterator": {"splitMode": "lines", "maxItems": 1, "mode": "serial"},
        "knot": {"strategy": "first", "separator": "", "provider": "", "model": "", "agent": ""},
        "tripwire": {"mode": "retries", "action": "skip", "thresholdRetries": 1, **limits}
        | {"pattern": "x", "tripOnMatch": True},
        "judge": {"matchers": [matcher], "unmatched": "park", "portLabels": {"pass": "x"}},
        "until": {"maxIterations": 1},
        "approval": {},
        "custom": {"ref": {"name": "n"}, "params": {"a": "b"}, "snapshot": {"label": "x"}},
        "group": {"size": size, "color": "red", "collapsed": True},
        "note": {"text": "x", "color": "red", "size": size},
    }
    saved = {"id": "g", "schemaVersion": 1, "createdAt": 1, "updatedAt": 1, "confirmedAt": 1}
    flow = Flow(**saved, origin="imported", kind="workflow", viewport={"x": 0, "y": 0, "zoom": 1})
    for kind, fields in data.items():
        flow.add(
            kind,
            kind,
            *(["prompt"] * (kind not in ("prompt", "group"))),
            type=kind,
            label="x",
            **fields,
        )
        flow.node(kind).update(status="idle", originId="o", lastRunId="j", lastDurationMs=1)
    for number, edge in enumerate(flow.document["edges"]):
        edge.update(id=str(number), sourceHandle=None, targetHandle=None, data={"role": "inject"})
    report = main("check", flow.save(), "--json").json
    assert report["errors"] == []
    assert not [each for each in report["warnings"] if "nothing reads" in each["message"]]


def test_a_muted_node_may_have_slips(run):
    flow = Flow().prompt("p", "x").agent("a", "p", muted=True, modle="m").output("out", "p")
    assert run(flow).outputs == {"out": "x"}
