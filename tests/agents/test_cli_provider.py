import os
import signal
from pathlib import Path

import pytest
import trio

from tests.providers.calls import HANG, until, working_in
from threadle import (
    CliProvider,
    Launch,
    Said,
    SessionKnown,
    Spent,
    StepError,
    StreamParser,
    UnknownSession,
    Usage,
    no_answer,
)
from threadle.agents import cli_call

pytestmark = pytest.mark.slow


class ToyStream(StreamParser):
    answer = None

    def feed(self, record):
        if "tokens" in record:
            yield Spent((Usage("toy", output=record["tokens"]),))
        elif "session" in record:
            yield SessionKnown(record["session"])
        elif "fatal" in record:
            raise StepError(record["fatal"])
        else:
            self.answer, self.answered = record["answer"], True

    def finish(self, exit_code, stderr):
        if not self.answered:
            raise no_answer("toy", exit_code)
        return self.answer


class Toy(CliProvider):
    id = "toy"
    programs = ("toy-cli",)
    install_hint = "Buy one."

    def launch(self, request):
        return Launch(["--go"], request.prompt, os.environ, ["a remark"])

    def parser(self, request):
        return ToyStream()


@pytest.fixture
def toy(played):
    return lambda *args, **fields: played(Toy(), *args, **fields)


async def test_what_is_not_understood_reaches_the_log(toy):
    steps = ["plain", "[1]", {"new": 1}, ["stderr", "\x1b[1mcareful\x1b[0m"], {"answer": "yes"}]
    call = await toy(steps).run()
    assert call.answer == "yes"
    assert call.of(Said) == [
        Said("remark", "a remark"),
        Said("raw", "plain"),
        Said("raw", "[1]"),
        Said("raw", '{"new": 1}'),
        Said("stderr", "careful"),
    ]
    assert (call.cli.seen["args"], call.cli.seen["stdin"]) == (["--go"], "hello")


async def test_a_huge_line_with_a_lone_surrogate_passes(toy):
    answer = "\ud83d\u2028" + "é" * 5_000_000
    assert (await toy([{"answer": answer}]).run()).answer == answer


async def test_an_endless_line_fails(toy, monkeypatch):
    monkeypatch.setattr(cli_call, "MAX_LINE_BYTES", 100)
    call = toy(["x" * 200, HANG])
    await call.fails("printed too much")
    assert working_in(call.request.directory) == []


@pytest.mark.parametrize("then", [HANG, ["exit", 1]])
async def test_a_full_answer_is_kept_whatever_follows(toy, monkeypatch, then):
    monkeypatch.setattr(cli_call, "LINGER_S", 0.1)
    call = await toy([{"answer": "yes"}, then]).run()
    assert call.answer == "yes"
    assert working_in(call.request.directory) == []


async def test_a_stop_keeps_a_full_answer(toy):
    call = toy([{"answer": "yes"}, {"tokens": 1}, HANG])
    await call.run(stop_on=lambda event: isinstance(event, Spent))
    assert call.answer == "yes"


async def test_silence_meets_the_watchdog(toy):
    call = toy([["stderr", "thinking hard"], HANG], silence_s=1)
    await call.fails("printed nothing for 1 s.*agentSilenceMs.*thinking hard")
    assert working_in(call.request.directory) == []


async def test_the_cost_after_a_fatal_record_is_still_read(toy):
    call = toy(['{"fatal": "first"}\n{"fatal": "second"}\n{"tokens": 7}', HANG])
    await call.fails("first")
    assert call.output_tokens == 7


async def test_a_changed_session_id_fails_even_with_an_answer(toy):
    call = toy([{"session": "new"}, {"answer": "yes"}], session="old")
    await call.fails('no session "old"', UnknownSession)
    assert call.of(SessionKnown) == []


@pytest.mark.parametrize(
    ("fields", "why"),
    [
        ({"model": "--force"}, "is no model"),
        ({"agent": "-x"}, "is no agent"),
        ({"session": "a\0b"}, "is no session"),
        ({"allowed_tools": ("--force",)}, "not a tool rule"),
        ({"allowed_tools": ("Read Bash",)}, "not a tool rule"),
        ({"prompt": " "}, "prompt is empty"),
    ],
)
async def test_a_bad_request_starts_nothing(toy, fields, why):
    call = toy([], **fields)
    assert not (await call.fails(why)).retry
    assert (call.cli.seen, call.usage) == (None, ())


async def test_a_missing_cli_names_the_fix(toy):
    call = toy([])
    call.cli.path.unlink()
    assert not (await call.fails("not on PATH. Buy one")).retry


async def test_a_running_call_is_followed_and_not_started_again(toy):
    first = toy([{"tokens": 1}, ["sleep", 1], {"answer": "yes"}])
    async with trio.open_nursery() as nursery:
        nursery.start_soon(first.run)
        await until(lambda: first.usage)
        pid = first.cli.seen["pid"]
        second = toy([{"answer": "again"}], folder=first.request.folder)
        await second.run()
    assert (second.answer, second.output_tokens, second.cli.seen["pid"]) == ("yes", 1, pid)


async def test_a_call_killed_with_its_supervisor_fails(toy):
    call = toy([{"tokens": 1}, HANG])
    async with trio.open_nursery() as nursery:
        nursery.start_soon(call.fails, "was killed")
        await until(lambda: call.usage)
        os.kill(int(Path(call.request.folder, "pid").read_text()), signal.SIGKILL)
    assert working_in(call.request.directory) == []
