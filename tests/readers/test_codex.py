import fcntl
import json
from pathlib import Path

import pytest

from tests.readers.reading import read, totals
from tests.readers.stores import Codex, append
from threadle.sdk.transcripts.compressed import zstd

PATCH = "*** Begin Patch\n*** Add File: a\n+x\n*** Update File: /b\n*** Delete File: ../c"


def fork_of(parent, number, **options):
    base = {"thread_id": parent.session, "end_ordinal_exclusive": parent.ordinal}
    meta = {"forked_from_id": parent.session, "history_base": base}
    fork = Codex(number, ordinal=parent.ordinal, **meta, **options)
    fork.responses = parent.responses
    return fork


def responses(count):
    return 100 * count, 20 * count, 40 * count, 0


@pytest.mark.parametrize("records", [True, False])
def test_forks_inherit_history_but_not_charges(records):
    first = Codex(records=records)
    first.turn("one")
    second = fork_of(first, 2, records=records)
    second.turn("two")
    third = fork_of(second, 3, records=records)
    for store in (first, second, third):
        store.turn(f"only in {store.number}")
    found = third.read_whole()
    assert found.texts[::2] == ["one", "two", "only in 3"]
    assert (found.facts.forked_from, found.output) == (second.session, 40)
    assert totals(first.reader) == responses(10)

    source = third.reader.source(third.session)
    opening = next(third.reader.pages(source))
    rest = [m for page in third.reader.pages(source, opening.bookmark) for m in page.messages]
    assert [*opening.messages, *rest] == found.messages

    first.path.unlink()
    found = third.read_whole()
    assert found.texts[::2] == ["two", "only in 3"]
    assert first.session in found.flaws[0]


@pytest.mark.parametrize(("records", "dated"), [(True, True), (False, True), (False, False)])
def test_copied_history_is_not_charged_again(records, dated):
    parent = Codex(records=records)
    parent.turn("one", dated)
    spawn = {"subagent": {"thread_spawn": {"parent_thread_id": parent.session}}}
    copied = parent.path.read_bytes().replace(b"2025-06", b"2025-07")
    child = Codex(2, records, copied=copied, source=spawn, forked_from_id=parent.session)
    child.responses = parent.responses
    child.turn("task", dated)
    parent.turn("two", dated)
    assert totals(parent.reader) == responses(6)
    assert child.read_whole().facts.parent == parent.session


def test_a_thread_may_be_resumed_by_a_version_that_counts_otherwise():
    store = Codex(records=False)
    store.turn("old")
    store.responses = 0
    store.turn("old, counting from zero")
    store.records = True
    store.turn("new")
    store.records = False
    store.turn("old again")
    assert totals(store.reader) == responses(8)
    assert {charge.model for charge in store.read_whole().charges.values()} == {"gpt-x"}


def test_a_history_that_goes_round_in_a_circle_ends():
    store = Codex()
    store.turn("one")
    base = {"thread_id": store.session, "end_ordinal_exclusive": 5}
    store.path.unlink()
    Codex(history_base=base).turn("one")
    assert store.read_whole().texts == ["one", "re: one"]


def test_the_title_skips_injected_text_and_follows_a_renaming():
    store = Codex()
    store.message("user", "# AGENTS.md instructions for /work")
    kinds = {"content_item_kinds": ["plugins.hint"]}
    store.message("user", "A hint", internal_chat_message_metadata_passthrough=kinds)
    store.message("user", "# Context from my IDE setup:\n## My request for Codex:\nMend it\n")
    found, stamp = store.read_whole(), store.reader.source(store.session).stamp
    assert (found.facts.title, found.texts) == ("Mend it", ["Mend it"])
    append(Path.home() / ".codex/session_index.jsonl", {"id": store.session, "thread_name": "Mine"})
    assert store.reader.source(store.session).stamp != stamp
    assert found.catch_up().facts.title == "Mine"


def test_an_archived_thread_is_still_read():
    store = Codex()
    store.turn("one")
    append(Path.home() / ".codex/archived_sessions" / store.path.name, store.path.read_bytes())
    store.path.unlink()
    assert read(store.reader, store.session).output == 40


@pytest.mark.parametrize(
    "call",
    [
        {"type": "custom_tool_call", "name": "apply_patch", "input": PATCH},
        {"type": "function_call", "arguments": json.dumps({"command": ["apply_patch", PATCH]})},
    ],
)
def test_a_patch_touches_its_files_if_it_is_applied(call):
    store = Codex()
    for output in ("patch rejected", "Success. Updated the following files:\nA a"):
        store.add("response_item", call_id="c", **call)
        store.add("response_item", call_id="c", type=f"{call['type']}_output", output=output)
    assert store.read_whole().files == [("/work/a", "write"), ("/b", "edit"), ("/c", "delete")]


def test_running_takes_an_open_turn_and_a_held_lock():
    store = Codex()
    store.turn("one")
    lock = Path.home() / f".codex/thread-writer-locks/{store.session}.lock"
    append(lock)
    with lock.open() as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        assert store.reader.statuses() == {}
        for event, status in (("task_started", "running"), ("turn_aborted", None)):
            store.add("event_msg", type=event)
            assert store.reader.statuses().get(store.session) == status
        store.add("event_msg", type="task_started")
    assert store.reader.statuses() == {}


def compress(store):
    packed = store.path.with_suffix(".jsonl.zst")
    packed.write_bytes(zstd.compress(store.path.read_bytes()))
    store.path.unlink()
    return packed


def test_a_compressed_rollout_is_a_forks_history_and_gives_way_to_a_plain_one():
    parent = Codex()
    parent.turn("one")
    fork = fork_of(parent, 2)
    fork.turn("two")
    plain = parent.path.read_bytes()
    compress(parent)
    assert read(fork.reader, fork.session).texts[::2] == ["one", "two"]
    assert totals(parent.reader) == responses(4)

    source = parent.reader.source(parent.session)
    again = parent.reader.scan(source, parent.reader.scan(source).bookmark)
    assert (again.from_start, again.charges) == (False, [])

    parent.path.write_bytes(plain)
    parent.turn("three")
    assert totals(parent.reader) == responses(6)


@pytest.mark.parametrize("tail", [zstd.compress(b"{}\n" * 9)[:-3], b"not zstd"])
def test_a_damaged_compressed_rollout_is_named_and_read_as_far_as_it_goes(tail, cli):
    store = Codex()
    store.turn("one")
    append(compress(store), tail)
    for _ in range(2):
        report = cli("usage", "--json").json
        assert report["totals"]["outputTokens"] == 40
        assert "the rest cannot be decompressed" in str(report["warnings"])
