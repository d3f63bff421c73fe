"""Random graphs give what a plain interpreter gives, whatever the timing."""

import random
from collections import Counter

import pytest
import trio
import trio.testing

import threadle
from tests.engine.reference import Reference, reply
from tests.graphs import Flow
from threadle.actions.jobs import result_of
from threadle.store.job_state import JobState
from threadle.store.journal.jobs import Journal

pytestmark = pytest.mark.slow

SEEDS = range(300)
ENDED = {"idle", "success", "error"}
KINDS = {"agent-def": 6, "prompt-convert": 3, "judge": 2, "iterator": 2, "until": 4, "knot": 2}
KINDS |= {"delay": 1, "tripwire": 1, "data": 1, "approval": 1, "prompt": 1, "frame": 1}
# For the later seeds: no loops or items to speak of, but many decisions, and more wires.
BRANCHING = {"agent-def": 4, "prompt-convert": 2, "judge": 4, "knot": 4, "tripwire": 1}
BRANCHING |= {"approval": 1, "prompt": 1, "until": 1}
PORTS = {
    "judge": ["", ":pass", ":fail", ":unsure"],
    "agent-def": ["", "", "", ":err"],
    "until": [":exhausted"],
}


def random_data(kind, name, rng):
    words = [("pass", "good"), ("fail", "bad")]
    return {
        "prompt": {"text": rng.choice(["good", "bad\nworse", "a\nb\nc", "7", "task", ""])},
        "prompt-convert": {"template": f"{name}({{{{input}}}})"},
        "agent-def": {"ref": {"provider": "auto"}, "model": "m", "retry": rng.choice([0, 1, 2])},
        "judge": {"matchers": [{"kind": "contains", "port": p, "pattern": w} for p, w in words]},
        "iterator": {
            "splitMode": "lines",
            "maxItems": 3,
            "mode": rng.choice(["serial", "parallel"]),
        },
        "until": {"maxIterations": rng.randint(1, 2)},
        "knot": {"strategy": rng.choice(["concat", "first", "majority"])},
        "delay": {"ms": rng.randrange(400)},
        "tripwire": {"mode": "content", "minChars": 6, "action": rng.choice(["skip", "abort"])},
        "data": {"valueType": rng.choice(["text", "int"])},
    }.get(kind, {})


def random_flow(seed):
    rng = random.Random(seed)
    flow = Flow().prompt("n0", "good\nstart")
    kinds, before = {"n0": "prompt"}, {"n0": set()}
    weights, most_wires = (KINDS, 1) if seed < 150 else (BRANCHING, 2)

    def add(name, kind, *sources, **fields):
        flags = {"muted": 0.04, "bypassed": 0.07, "continueOnError": 0.85}
        fields |= {flag: rng.random() < chance for flag, chance in flags.items()}
        position = {"x": 0, "y": rng.random()}
        flow.add(name, kind, *sources, position=position, **fields, **random_data(kind, name, rng))

    for number in range(1, rng.randint(5, 14)):
        name, (kind,) = f"n{number}", rng.choices(list(weights), list(weights.values()))
        feeders = [*kinds][-1:] * (rng.random() < 0.7)
        feeders += rng.choices([*kinds], k=rng.randint(0, most_wires))
        feeders = [] if kind == "prompt" else feeders or ["n0"]
        sources = [feeder + rng.choice(PORTS.get(kinds[feeder], [""])) for feeder in feeders]
        before[name] = set(feeders).union(*(before[feeder] for feeder in feeders))
        if kind == "frame":
            flow.add(name, "group", *sources)
            for index in range(rng.randint(1, 3)):
                inner = [f"{name}-{index - 1}"] * (index > 0 and rng.random() < 0.5)
                add(f"{name}-{index}", rng.choice([*KINDS][:2]), *inner, subOf=name)
        else:
            add(name, kind, *sources)
        if kind == "until":
            for target in set(rng.choices(sorted(before[name]), k=rng.choice([1, 1, 2]))):
                flow.wire(f"{name}:reenter", target)
        kinds[name] = kind
    for name, kind in kinds.items():
        if kind != "until" or seed % 4:
            add(f"out-{name}", "output", name + rng.choice(PORTS.get(kind, [""])))
    rng.shuffle(flow.document["nodes"])
    flow.document["edges"].sort(key=lambda edge: sorted(edge.items()))
    rng.shuffle(flow.document["edges"])
    return flow


class SlowAgent:
    def __init__(self, rng):
        self.rng = rng
        self.attempts = Counter()
        self.calls = []
        self.at_work = self.most_at_work = 0

    async def __call__(self, request, emit):
        node = request.step.split()[0]
        self.calls.append((node, request.prompt))
        self.attempts[request.step] += 1
        self.at_work += 1
        self.most_at_work = max(self.most_at_work, self.at_work)
        try:
            await trio.sleep(self.rng.choice([0, 0.05, 0.3, 1]) * self.rng.random())
        finally:
            self.at_work -= 1
        answer, failures = reply(node, request.prompt)
        if self.attempts[request.step] <= failures:
            raise threadle.StepError("boom")
        del self.attempts[request.step]
        return answer


@pytest.fixture
def play(threadle_app, scripted):
    """Runs a flow with random timing, and checks what must hold however it ends."""

    def play(flow, rng, stop_after_events=None):
        scripted.script = agent = SlowAgent(rng)
        flow.settings(ply=(ply := rng.choice([1, 2, 8])))
        events, scope = [], trio.CancelScope()

        def listen(event):
            events.append(event)
            if len(events) == stop_after_events:
                scope.cancel()

        async def main():
            arguments = {"approve_all": True, "ephemeral": True, "check": False}
            with scope:
                return await threadle.run_async(
                    flow.document, app=threadle_app, on_event=listen, **arguments
                )

        result = trio.run(main, clock=trio.testing.MockClock(autojump_threshold=0.0005))
        with Journal(threadle_app.home) as journal:
            job = journal.job(events[0].job_id)
            state = JobState()
            for entry in journal.outline(job):
                state.check(entry.event)
                state.apply(entry)
            assert result is None or result_of(journal, job).to_json() == result.to_json()
        assert {entry.event.status for entry in state.nodes.values()} <= ENDED
        assert (agent.at_work, job.data["spend"]["calls"]) == (0, len(agent.calls))
        assert agent.most_at_work <= ply
        return job.status, result, agent.calls, len(events)

    return play


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_graph(play, seed):
    flow, rng = random_flow(seed), random.Random(seed)
    reference = Reference(flow.document)
    expected = "overlap" if reference.loops_overlap() else reference.run()
    if expected in ("overlap", "stuck"):
        why = "partly overlap" if expected == "overlap" else "never finish"
        with pytest.raises(threadle.Refused, match=why):
            play(flow, rng)
        return
    for _ in range(2):
        status, result, calls, events = play(flow, rng)
        assert status == result.status == expected
        statuses = {name: result.nodes[name].status for name in reference.nodes}
        assert set(statuses.values()) <= ENDED
        if expected == "done":
            assert statuses == reference.statuses
            assert result.outputs == reference.outputs
            assert sorted(calls) == sorted(reference.calls)
    status, *_ = play(flow, rng, stop_after_events=rng.randint(1, events))
    assert status in ("cancelled", expected)


def test_the_seeds_reach_every_kind_of_case():
    seen = Counter()
    for seed in SEEDS:
        reference = Reference(random_flow(seed).document)
        seen[status := "overlap" if reference.loops_overlap() else reference.run()] += 1
        if status == "done":
            seen += reference.seen
            turned = [reference.bodies[until] for until in reference.rounds]
            seen["nested"] += any(a < b for a in turned for b in turned)
            seen["apart"] += any(not a & b for a in turned for b in turned)
            results = [r for r in reference.results.values() if isinstance(r, tuple)]
            seen["error port"] += any("err" in (result.ports or ()) for result in results)
            seen["items"] += any(result.items and "---" in result.text for result in results)
            seen["frame"] += any("subOf" in node for node in reference.nodes.values())
    kinds = ("done", "failed", "overlap", "nested", "apart", "error port", "items", "frame")
    kinds += ("blocked", "arms of one decision", "alternatives")
    assert min(seen[kind] for kind in kinds) >= 2, seen
