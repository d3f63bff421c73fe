"""Whatever a CLI prints, a call ends in text or a `StepError`, and reports only sound events."""

import json
import math
import random
import time
from pathlib import Path

import pytest

from tests.fuzz.mutation import mutants, with_value
from tests.fuzz.streams import ANSWER, LOG_LINES, STREAMS
from tests.providers.calls import Call
from threadle import Said, Spent, StepError, Usage, UsageLimit


@pytest.fixture(params=STREAMS)
def provider(request, threadle_app):
    return threadle_app.registry.providers[request.param]


def as_lines(records):
    return "".join(f"{json.dumps(record)}\n" for record in records).encode()


async def followed(provider, stdout, stderr="", exit_code=0):
    """A call that has ended, read from its files as after a crash. Failures are its `error`."""
    call = Call(provider, Path.cwd(), model="p/m")
    (folder := Path(call.request.folder)).mkdir(parents=True)
    for name, content in {"stdout": stdout, "stderr": stderr.encode()}.items():
        (folder / name).write_bytes(content)
    (folder / "exit").write_text(str(exit_code))
    call.error = None
    try:
        assert (await call.run()).answer.strip(), stdout
    except StepError as error:
        call.error = error
    if isinstance(call.error, UsageLimit):
        assert time.localtime(call.error.resets_at)
    for event in call.events:
        if isinstance(event, Spent):
            for usage in event.usage:
                assert type(usage.model) is str, stdout
                assert all(type(count) is int and count >= 0 for count in usage[1:5]), stdout
                assert usage.usd is None or 0 < usage.usd < math.inf, stdout
        else:
            assert all(type(field) is str for field in event[:2]), stdout
    return call


async def test_a_field_of_any_other_shape(provider):
    answers, fails = STREAMS[provider.id]
    assert (await followed(provider, as_lines(answers))).answer == ANSWER
    assert (await followed(provider, as_lines(fails), exit_code=1)).error
    for records, exit_code in ((answers, 0), (fails, 1)):
        for mutant in mutants(records):
            await followed(provider, as_lines(mutant), exit_code=exit_code)


async def test_lines_that_are_lost_repeated_or_cut(provider):
    rng, lines = random.Random(2), b"".join(map(as_lines, STREAMS[provider.id])).splitlines(True)
    for _ in range(60):
        content = b"".join(rng.choices(lines, k=rng.randrange(12)))
        await followed(provider, content[: rng.randrange(len(content) + 1)], "", rng.randrange(3))


async def test_noise_costs_no_answer(provider):
    noise = [b"\xff\xfe\x00", b"[1]", b"{", b"{}", b'{"type": []}', b'{"a":' * 5000, b"Update me!"]
    lines = as_lines(STREAMS[provider.id][0]).splitlines()
    call = await followed(provider, b"\r\n".join(b"\n".join([*noise, line]) for line in lines))
    assert call.answer == ANSWER
    assert Said("raw", "Update me!") in call.events


@pytest.mark.parametrize("line", LOG_LINES, ids=lambda line: ascii(line[:50]))
async def test_odd_lines_on_stderr(provider, line):
    assert (await followed(provider, b"", line, 1)).error
    assert (await followed(provider, as_lines(STREAMS[provider.id][0]), line)).answer == ANSWER


@pytest.mark.parametrize("cost", [float("nan"), -1, "0.5"])
async def test_a_cost_that_is_none_leaves_the_tokens_to_be_priced(threadle_app, cost):
    records = with_value(STREAMS["claude-code"][0], (-1, "modelUsage", "m", "costUSD"), cost)
    call = await followed(threadle_app.registry.providers["claude-code"], as_lines(records))
    assert (call.answer, call.usage) == (ANSWER, (Usage("m", 10, 5),))
