"""A turn that the user took back is left out of the transcript, and stays paid for."""

import contextlib
import json
import subprocess
from pathlib import Path

import pytest

from tests.providers.calls import Call
from tests.readers.reading import read, totals
from tests.readers.stores import Claude, Codex, Opencode, append
from threadle_claude.provider import ClaudeCode
from threadle_codex.provider import Codex as CodexProvider


@contextlib.contextmanager
def talking_to(command, directory):
    """Gives a function that sends one JSON line, and returns the first reply that has `key`."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command.split(), cwd=directory, text=True, **pipes) as process:

        def ask(key, **message):
            print(json.dumps(message), file=process.stdin, flush=True)
            return next(reply[key] for reply in map(json.loads, process.stdout) if key in reply)

        yield ask
        process.communicate()


def rewind_claude(session, source, directory):
    with Path(source.path).open() as file:
        prompts = [row["uuid"] for row in map(json.loads, file) if row["type"] == "user"]
    flags = "-p --verbose --input-format stream-json --output-format stream-json"
    with talking_to(f"claude {flags} --resume {session}", directory) as ask:
        request = {"subtype": "rewind_conversation", "target_message_uuid": prompts[-1]}
        ask("response", type="control_request", request_id="1", request=request)


def rewind_codex(session, source, directory):
    with talking_to("codex app-server", directory) as ask:

        def call(method, **params):
            return ask("result", id=method, method=method, params=params)

        client = {"name": "test", "version": "1"}
        call("initialize", clientInfo=client, capabilities={"experimentalApi": True})
        call("thread/resume", threadId=session)
        turns = call("thread/turns/list", threadId=session)["data"]
        call("thread/revert", threadId=session, beforeTurnId=max(turn["id"] for turn in turns))


@pytest.mark.parametrize(
    ("provider", "rewind"), [(ClaudeCode(), rewind_claude), (CodexProvider(), rewind_codex)]
)
async def test_a_real_rewind(real_cli, mock_model, provider, rewind):
    project = real_cli(provider.id).project
    mock_model.script = lambda request: f"re: {request.prompt}"
    session = (await Call(provider, project, "one").run()).session
    await Call(provider, project, "two", session=session).run()
    reader = provider.reader()
    follower = read(reader, session)
    rewind(session, reader.source(session), project)
    assert follower.catch_up().texts == ["one", "re: one"]

    assert (await Call(provider, project, "three", session=session).run()).output_tokens == 20
    standing = ["one", "re: one", "three", "re: three"]
    assert follower.catch_up().texts == read(reader, session).texts == standing
    assert [source.session for source in reader.sources()] == [session]
    assert (follower.facts.title, follower.output, totals(reader)[1]) == ("one", 60, 60)

    fork = await Call(provider, project, "four", session=session, fork=True).run()
    assert read(reader, fork.session).texts == [*standing, "four", "re: four"]


def claude_tree(store, *turns):
    """Each is a prompt, and the reply that it follows."""
    for text, parent in turns:
        reply = store.assistant(f"re: {text}") | {"uuid": f"re: {text}", "parentUuid": text}
        append(store.path, store.user(text, uuid=text, parentUuid=parent), reply)


@pytest.mark.parametrize(
    ("later", "standing"),
    [
        ([("c", "re: a")], "ac"),
        ([("c", None)], "c"),
        ([("c", "re: a"), ("d", "re: b")], "abd"),
        ([("c", "a damaged record")], "abc"),
    ],
)
def test_claude_keeps_the_turns_that_lead_to_the_latest(later, standing):
    store = Claude()
    claude_tree(store, ("a", None), ("b", "re: a"))
    follower = store.read_whole()
    claude_tree(store, *later)
    assert follower.catch_up().texts[::2] == store.read_whole().texts[::2] == list(standing)


def test_parallel_tools_and_compaction_are_no_rewind():
    store = Claude()
    claude_tree(store, ("a", None))
    results = [[{"type": "tool_result", "tool_use_id": n, "content": n}] for n in "12"]
    append(
        store.path,
        *(store.user(result, parentUuid="re: a") for result in results),
        {"type": "system", "subtype": "compact_boundary", "uuid": "line", "parentUuid": None},
        store.user("summary", uuid="summary", parentUuid="line", isCompactSummary=True),
    )
    claude_tree(store, ("b", "summary"))
    said = [text for _, _, text in store.read_whole().said]
    assert said == ["a", "re: a", "1", "2", "summary", "b", "re: b"]


def test_an_older_codex_rolls_back_within_its_file():
    store = Codex()
    for text in "abc":
        store.turn(text)
    follower = store.read_whole()
    store.add("event_msg", type="thread_rolled_back", num_turns=1)
    store.turn("d")
    assert follower.catch_up().texts[::2] == list("abd")
    store.add("event_msg", type="thread_rolled_back", num_turns=2)
    store.turn("e")
    assert follower.catch_up().texts[::2] == store.read_whole().texts[::2] == list("ae")
    assert follower.output == 5 * 40


def test_opencode_hides_an_undone_turn_until_a_redo():
    store = Opencode()
    store.turn("one")
    cut = next(store.clock)
    store.turn("two")
    follower = store.read_whole()
    ((undone,),) = store.sql(
        "SELECT id FROM message WHERE time_created > ? ORDER BY time_created LIMIT 1", cut
    )
    store.sql("ALTER TABLE session ADD COLUMN revert")
    store.sql("UPDATE session SET revert = ?", json.dumps({"messageID": undone}))
    assert (follower.catch_up().texts, follower.output) == (["one", "re: one"], 80)
    store.sql("UPDATE session SET revert = NULL")
    assert follower.catch_up().texts == ["one", "re: one", "two", "re: two"]
