import pytest
import trio

import threadle
from tests.examples.bundled import ENTRIES, WITH_NEEDS, document
from threadle import Answer, NodeState
from threadle.graph.values import SEPARATOR

LOG = "INFO read 1200 rows\nERROR row 814 has no customer id\nINFO wrote 1199 rows"
OUTPUTS = {
    "hello-wire": {"result": "Hello! This text reached you over one wire."},
    "splice-gate": {
        "announcement": "The database moves on Friday at 18:00 UTC. "
        "Expect ten minutes without writes."
    },
    "param-prompt": {"filled": "Explain database indexes to a new colleague, with one example."},
    "prompt-convert": {
        "request": "A user reports:\n\n> Uploads over 2 GB stall at 99%.\n\n"
        "List three likely causes."
    },
    "detached-delay": {"result": "The minute is up."},
    "knot-concat": {"changelog": "Added: export to CSV.\nFixed: dates before 1970 sort correctly."},
    "knot-first": {"choice": "Deploy to staging."},
    "iterator-lines": {
        "tasks": SEPARATOR.join(
            f"Test the installer on {os}." for os in ("Debian", "Fedora", "macOS")
        )
    },
    "mute-bypass": {"after-bypass": "This text arrives once, unchanged."},
    "content-tripwire": {"checked": LOG},
    "min-chars-tripwire": {"checked": "Fix stuff"},
    "judge-branch": {
        "passed": "212 tests ran and none failed. The error paths are covered.\nVerdict: pass"
    },
    "until-reenter": {"result": "tick tick tick tick"},
    "token-tripwire": {"short": "The nightly backup finished."},
    "complex-delay-pipeline": {
        "summary": "v1.4.0 linted\nv1.4.0 tested\nv1.4.0 packaged\nReleased."
    },
}


@pytest.mark.parametrize("name", [name for name in ENTRIES if name not in WITH_NEEDS])
async def test_outputs(name, threadle_app, autojump_clock):
    result = await threadle.run_async(name, app=threadle_app, approve_all=True)
    assert result.outputs == OUTPUTS[name]


@pytest.mark.parametrize(
    ("name", "first", "last", "seconds"),
    [
        ("detached-delay", "message", "result", 60),
        ("complex-delay-pipeline", "version", "summary", 20),
    ],
)
async def test_the_delays_add_up(threadle_app, autojump_clock, name, first, last, seconds):
    # Timed between nodes, because the clock also jumps while the journal's thread works.
    ended = {}

    def note_time(event):
        if isinstance(event, NodeState):
            ended[event.node] = trio.current_time()

    await threadle.run_async(name, app=threadle_app, on_event=note_time)
    assert ended[last] - ended[first] == pytest.approx(seconds)


def test_a_param_fills_the_prompt(run):
    filled = run("param-prompt", params={"topic": "locks"}).outputs["filled"]
    assert filled == "Explain locks to a new colleague, with one example."


@pytest.mark.parametrize(
    ("name", "parked"),
    [
        ("splice-gate", None),
        ("content-tripwire", r"‡ circuit breaker parked: content matched /^ERROR\b/"),
        ("min-chars-tripwire", "‡ circuit breaker parked: content 9 chars < min 40"),
    ],
)
def test_it_waits_and_takes_an_edit(run, name, parked):
    asked = []

    async def edit(gate):
        asked.append(gate.parked)
        return Answer(True, "edited")

    assert list(run(name, on_gate=edit).outputs.values()) == ["edited"]
    assert asked == [parked]


def test_the_word_error_in_prose_does_not_park(run):
    text = "INFO no ERROR lines today\nError handling is unchanged\nERRORS: 0"
    assert run(document("content-tripwire", log={"text": text})).outputs == {"checked": text}


def test_an_empty_preferred_text_gives_the_fallback(run):
    graph = document("knot-first", preferred={"text": ""})
    assert run(graph).outputs == {"choice": "Deploy nowhere."}


@pytest.mark.parametrize(
    ("text", "output"),
    [
        ("211 tests pass.\nVerdict: FAIL", "failed"),
        ("Verdict: pass\nOn a second run:\nVerdict: fail.", "failed"),
        ("No error, and most tests pass.", "unclear"),
        ("Verdict: pass or fail, I cannot tell", "unclear"),
    ],
)
def test_the_judge_reads_only_the_verdict_line(run, text, output):
    assert run(document("judge-branch", report={"text": text})).outputs == {output: text}
