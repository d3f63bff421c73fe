"""A CLI that talks on stdin, with and without a runner."""

import json
import os
import sys
from pathlib import Path

import pytest
import trio

from tests.providers.calls import Call, until
from threadle import CliProvider, Decision, Launch, Permission, Send, StreamParser
from threadle.agents import cli_call
from threadle.agents.cli_contract import Withdrawn
from threadle.agents.user import edit_scope, talking_to
from threadle.process.file_backed import FileBackedProcess
from threadle.testing.scripted import ScriptedUser

pytestmark = pytest.mark.slow

TALKER = """
import json, sys
heard = []
for record in json.loads(sys.argv[1]):
    print(json.dumps(record), flush=True)
    if record.keys() & {"hello", "ask"} and not record.get("goes_on"):
        heard.append(json.loads(input()))
print(json.dumps({"answer": heard}), flush=True)
assert not sys.stdin.read()
"""
YES = Decision(True, by_user=True)


class Parser(StreamParser):
    asks_at, done_at = ('"ask"',), ('"answer"',)

    def feed(self, record):
        match record:
            case {"hello": _}:
                yield Send({"hello": 1})
            case {"ask": name}:
                yield Permission(name, "tool", name)
            case {"forget": name}:
                yield Withdrawn(name)
            case {"answer": heard}:
                self.heard, self.answered = heard, True

    def reply(self, asked, decision):
        yield Send({asked.id: decision.allowed})

    def finish(self, exit_code, stderr):
        assert exit_code == 0, stderr
        return json.dumps(self.heard)


class Talker(CliProvider):
    id, programs, install_hint = "talker", (sys.executable,), ""

    def launch(self, request):
        return Launch(["-ISc", TALKER, request.prompt], "", os.environ, keeps_stdin_open=True)

    def parser(self, request):
        return Parser()


def talking(tmp_path, records, **fields):
    call = Call(Talker(), tmp_path, json.dumps(records), **fields)
    call.process = FileBackedProcess(Path(call.request.folder))
    return call


async def crash(call, user, when, monkeypatch):
    """Follow the call, and then leave it as a killed runner would."""

    async def leave(stream, *, interrupted):
        call.abandoned = stream._process

    with monkeypatch.context() as patch, talking_to(user):
        patch.setattr(cli_call._Stream, "close", leave)
        await call.stop_when(when)


async def test_after_a_crash_nothing_is_asked_or_sent_twice(tmp_path, monkeypatch):
    call = talking(tmp_path, [{"hello": 0}, {"ask": "a"}, {"ask": "b"}])
    first, second = ScriptedUser(YES), ScriptedUser(Decision(False))
    await crash(call, first, lambda: len(first.asked) == 2, monkeypatch)
    await until(lambda: call.process.is_paused)
    with talking_to(second):
        await call.run()
    assert await call.abandoned.ended(within=30)
    assert [asked.id for asked in second.asked] == ["b"]
    assert json.loads(call.answer) == [{"hello": 1}, {"a": True}, {"b": False}]
    # Once it has ended, its files alone give the same.
    assert (await call.run()).denials == [("tool", False)]


async def test_with_no_runner_a_request_pauses_the_cli_and_an_answer_ends_it(tmp_path):
    for records, reached in (([{"ask": "a"}], "is_paused"), ([], "outcome")):
        call = talking(tmp_path, records)
        stream = cli_call._Stream(call.provider, call.request, print, call.process, None)
        await cli_call._start(call.provider, call.request, print, call.process, stream.terms)
        await until(lambda: getattr(call.process, reached))  # noqa: B023
        await call.process.end()
    assert call.process.exit_code == 0


async def test_waiting_counts_against_neither_the_time_limit_nor_the_silence(tmp_path):
    call, user = talking(tmp_path, [{"ask": "a"}], timeout_s=3, silence_s=3), ScriptedUser()
    with talking_to(user):
        async with trio.open_nursery() as nursery:
            nursery.start_soon(call.run)
            await until(lambda: user.asked)
            await trio.sleep(3.2)
            user.decisions.append(YES)
    assert json.loads(call.answer) == [{"a": True}]


async def test_a_withdrawn_request_gives_way_to_the_next(tmp_path):
    class Choosy(ScriptedUser):
        async def decide(self, asked):
            return YES if asked.id == "b" else await trio.sleep_forever()

    records = [{"ask": "a", "goes_on": True}, {"hello": 0}, {"forget": "a"}, {"ask": "b"}]
    with talking_to(Choosy()):
        call = await talking(tmp_path, records).run()
    assert json.loads(call.answer) == [{"hello": 1}, {"b": True}]


@pytest.mark.parametrize(
    ("path", "is_wide"),
    [("src/a.py", True), ("../a.py", False), (".git/hooks/x", False), ("link/a.py", False)],
)
def test_a_grant_for_the_project_covers_only_its_plain_files(tmp_path, path, is_wide):
    (tmp_path / "link").symlink_to(tmp_path.parent)
    assert bool(edit_scope([path], str(tmp_path))) == is_wide
