"""What the real Codex cannot be made to do on demand."""

import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.providers.calls import HANG
from threadle import Spent, Usage, UsageLimit
from threadle_codex.denials import denial
from threadle_codex.provider import Codex

THREAD, CHILD = (f"0000000{n}-0000-7000-8000-000000000000" for n in (1, 2))
STARTED = {"type": "thread.started", "thread_id": THREAD}
TOKENS = {"input_tokens": 30, "cached_input_tokens": 20, "output_tokens": 5}
TURN = [
    STARTED,
    {"type": "item.completed", "item": {"id": "1", "type": "agent_message", "text": "yes"}},
    {"type": "turn.completed", "usage": TOKENS},
]
SAID = ("response_item", {"type": "message", "role": "assistant", "content": [{"text": "yes"}]})
CALLED = ("response_item", {"type": "function_call", "call_id": "c", "arguments": "{}"})
USED = ("token_usage_record", {"model": "m", "usage": TOKENS})


@pytest.fixture
def codex(played):
    return lambda steps, **fields: played(Codex(), steps, **fields)


def store(call, thread, *records):
    path = Path(call.provider.storage(), f"2027/01/01/rollout-{thread}.jsonl")
    path.parent.mkdir(parents=True, exist_ok=True)
    now = datetime.now(UTC).isoformat()
    with path.open("w") as file:
        for kind, payload in [("session_meta", {"session_id": THREAD}), *records]:
            print(json.dumps({"timestamp": now, "type": kind, "payload": payload}), file=file)


@pytest.mark.parametrize(
    ("own", "child", "answer"),
    [
        ([SAID, USED], [], "yes"),
        ([SAID, CALLED, USED], [], None),
        ([SAID, USED], [("event_msg", {"type": "task_started"})], None),
    ],
)
async def test_a_stop_on_the_cost_keeps_only_a_final_answer(codex, own, child, answer):
    call = codex([*TURN[:2], HANG])
    store(call, THREAD, *own)
    store(call, CHILD, *child)
    await call.run(stop_on=lambda event: isinstance(event, Spent))
    assert (call.answer, call.usage) == (answer, (Usage("m", 10, 5, 20),))


@pytest.mark.parametrize(("session", "usage"), [(None, (Usage("m", 10, 5, 20),)), (THREAD, None)])
async def test_without_a_rollout_the_total_counts_only_for_a_new_thread(codex, session, usage):
    assert (await codex(TURN, model="m", session=session).run()).usage == usage


async def test_an_error_event_alone_is_no_failure(codex):
    steps = [{"type": "error", "message": "Reconnecting... 1/5"}, *TURN]
    assert (await codex(steps).run()).answer == "yes"


async def test_the_rollout_gives_the_exact_reset_time(codex):
    failed = {"type": "turn.failed", "error": {"message": "You've hit your usage limit."}}
    windows = {
        "primary": {"used_percent": 100, "resets_at": 111},
        "secondary": {"used_percent": 40, "resets_at": 999},
    }
    call = codex([STARTED, failed, ["exit", 1]])
    store(call, THREAD, ("event_msg", {"type": "token_count", "rate_limits": windows}))
    assert (await call.fails("limit", UsageLimit)).resets_at == 111


async def test_rules_that_grant_nothing_are_remarked_on(codex):
    call = await codex(TURN, access="read", allowed_tools=("Bash(pytest:*)",)).run()
    assert "Bash(pytest:*) grants nothing" in call.remarks


@pytest.mark.parametrize(
    ("command", "code", "is_denied"),
    [("echo x > f; true", 0, True), ("touch /etc/f", 1, True), ("cat notes", 0, False)],
)
def test_sandbox_errors(command, code, is_denied):
    output = f"Process exited with code {code}\nOutput:\nf: Read-only file system\n"
    assert bool(denial({"arguments": json.dumps({"cmd": command})}, output)) is is_denied
