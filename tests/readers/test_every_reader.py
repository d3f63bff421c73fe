"""What holds of each reader, on stores that are whole, growing or damaged."""

import json
import pickle
import random
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest

from tests.readers.reading import Follower, as_stored, contents, read
from tests.readers.stores import (
    DATABASES,
    JSONL,
    CursorChat,
    CursorTranscript,
    Opencode,
    append,
)
from threadle import ThreadleError

pytestmark = pytest.mark.slow

every = pytest.mark.parametrize("kind", JSONL + DATABASES)
ODD_VALUES = [None, True, -1, 10**30, 1e300, "", "\ud800", "\0", [], [[]], [1], {}, {"type": {}}]
ODD_BYTES = [b"\xff", b"\xed\xa0\x80", b"\\ud800", b"\\udc00", b'"', b"\0", b"[" * 3000, b""]


def talked(kind, *prompts):
    store = kind()
    for prompt in prompts:
        store.turn(prompt)
    return store


@every
def test_a_conversation_is_read_in_order_and_left_unchanged(kind):
    store = talked(kind, "one  café\n😀", "two")
    before = contents(Path.home())
    store.reader = pickle.loads(pickle.dumps(store.reader))
    found = store.read_whole()
    store.reader.statuses()
    assert found.texts == ["one  café\n😀", "re: one  café\n😀", "two", "re: two"]
    assert found.facts.title == "one café 😀"
    assert found.files == [("/work/a", "read")] * 2
    if kind is not JSONL[2]:
        assert [said[:2] for said in found.said[:5]] == [
            ("user", "text"),
            ("assistant", "thinking"),
            ("assistant", "tool_call"),
            ("tool", "tool_result"),
            ("assistant", "text"),
        ]
        assert found.facts.directory == "/work"
    assert found.output == (0 if kind in (CursorTranscript, CursorChat) else 80)
    assert not found.flaws
    assert contents(Path.home()) == before
    (source,) = store.reader.sources()
    assert source == store.reader.source(store.session)
    assert any(map(Path(source.path).is_relative_to, store.reader.folders()))


@every
def test_an_id_is_only_ever_a_name(kind):
    store = talked(kind, "one")
    own = store.session
    paths = ["..", f"../-work/{own}", f"x@../{own}", str(store.path.with_suffix("")), f"@{own}"]
    for text in [*paths, "", "*", "%", own[:-1], f"{own}\n", "\0", "\ud800", "x" * 5000]:
        assert store.reader.source(text) is None


def test_an_absent_store_is_empty_and_costs_no_heavy_import():
    program = """
import importlib, sys
for name in ("claude", "opencode", "codex", "cursor"):
    reader = getattr(importlib.import_module(f"threadle_{name}.reader"), f"{name.title()}Reader")()
    print(list(reader.sources()), reader.source("a"), end=" ")
print({"msgspec", "psutil"} & set(sys.modules))
"""
    output = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert output == "[] None " * 4 + "set()\n"
    assert not list(Path.home().iterdir())


@pytest.mark.parametrize("kind", JSONL)
@pytest.mark.parametrize("seed", range(4))
def test_a_file_read_as_it_grows_equals_it_read_whole(kind, seed):
    store = talked(kind, "one é", "two", "three")
    whole, content = store.read_whole(), store.path.read_bytes()
    store.path.write_bytes(b"")
    follower = read(store.reader, store.session)
    rng, at = random.Random(seed), 0
    while at < len(content):
        to_newline = content.index(b"\n", at) - at
        size = rng.choice([1, to_newline or 1, to_newline + 1, rng.randint(1, 900)])
        append(store.path, content[at : at + size])
        at += size
        follower.catch_up()
    assert (follower.messages, follower.charges) == (whole.messages, whole.charges)
    # Cursor's comes from the file's own time.
    assert follower.facts[:-1] == whole.facts[:-1]
    assert follower.facts.updated == store.read_whole().facts.updated
    assert not follower.restarts
    assert all("half-written" in flaw for flaw in follower.flaws)


@pytest.mark.parametrize("kind", DATABASES)
@pytest.mark.parametrize("chance", [1, 0.5, 0.1])
def test_a_database_read_as_it_grows_equals_it_read_whole(kind, chance):
    store, rng = kind(), random.Random(1)
    follower = read(store.reader, store.session)
    for prompt in ("one", "two", "three"):
        for _ in store.steps(prompt):
            if rng.random() < chance:
                follower.catch_up()
                whole = store.read_whole()
                assert (follower.messages, follower.facts) == (whole.messages, whole.facts)
                assert follower.charges == whole.charges
    assert follower.catch_up().texts[-1] == "re: three"
    assert not follower.restarts


@every
def test_a_long_transcript_goes_on_from_any_page(kind):
    store = talked(kind, *(f"{number} " + "x" * 300_000 for number in range(7)))
    source = store.reader.source(store.session)
    pages = list(store.reader.pages(source))
    assert len(pages) > 2
    for at, page in enumerate(pages):
        rest = list(store.reader.pages(source, as_stored(page.bookmark)))
        assert not rest[0].from_start
        expected = [message for later in pages[at + 1 :] for message in later.messages]
        assert [message for later in rest for message in later.messages] == expected


def damaged(record, rng):
    """One JSON text with a value of another shape, bad bytes in it, or its end cut off."""
    at = rng.randrange(len(record))
    if rng.random() < 0.5:
        return record[:at] + (rng.choice(ODD_BYTES) + record[at + 1 :]) * (rng.random() < 0.8)
    holder, key = (root := [json.loads(record)]), 0
    while isinstance(holder[key], dict | list) and holder[key] and rng.random() < 0.85:
        holder = holder[key]
        key = rng.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
    holder[key] = rng.choice(ODD_VALUES)
    return json.dumps(root[0]).encode()


def assert_lost_at_most_one_record(store, whole):
    found = store.read_whole()
    everything = [found.facts, list(found.charges.values()), found.messages, found.flaws]
    json.dumps(everything, ensure_ascii=False).encode()
    assert all(0 <= count < 2**53 for c in found.charges.values() for count in (c.time, *c[3:7]))
    assert len(set(whole.texts) - set(found.texts)) <= 1
    assert found.output >= whole.output - 20
    return bool(found.flaws)


@pytest.mark.parametrize("kind", JSONL)
def test_damage_to_a_line_costs_at_most_that_line(kind):
    store = talked(kind, "one", "two")
    whole, lines = store.read_whole(), store.path.read_bytes().splitlines()
    rng, flagged = random.Random(7), 0
    for _ in range(500):
        at = rng.randrange(len(lines))
        store.path.write_bytes(b"\n".join([*lines[:at], damaged(lines[at], rng), *lines[at + 1 :]]))
        flagged += assert_lost_at_most_one_record(store, whole)
    assert flagged > 200


@pytest.mark.parametrize(
    ("kind", "table"), [(Opencode, "message"), (Opencode, "part"), (CursorChat, "blobs")]
)
def test_damage_to_a_row_costs_at_most_that_row(kind, table):
    store = talked(kind, "one", "two")
    whole = store.read_whole()
    rows = store.sql(f"SELECT id, CAST(data AS BLOB) FROM {table}")
    rows = [(name, data) for name, data in rows if data.startswith(b"{")]
    rng, flagged = random.Random(7), 0
    update = f"UPDATE {table} SET data = CAST(? AS TEXT) WHERE id = ?"
    for _ in range(150):
        name, data = rng.choice(rows)
        store.sql(update, damaged(data, rng), name)
        flagged += assert_lost_at_most_one_record(store, whole)
        store.sql(update, data, name)
    assert flagged > 50


@every
def test_a_lone_surrogate_is_replaced_and_flagged(kind):
    found = talked(kind, "a\ud800b \\ud800 😀").read_whole()
    assert found.texts[0] == found.facts.title == "a\ufffdb \\ud800 😀"
    assert "not valid Unicode" in found.flaws[0]


@pytest.mark.parametrize("kind", DATABASES)
def test_a_locked_database_is_an_error_until_it_is_free(kind, monkeypatch):
    monkeypatch.setattr("threadle.sdk.transcripts.database._BUSY_TIMEOUT_S", 0.01)
    store = talked(kind, "one")
    follower = Follower(store.reader, store.session)
    writer = sqlite3.connect(store.path, isolation_level=None)
    writer.execute("BEGIN EXCLUSIVE")
    with pytest.raises(ThreadleError, match=r"Cannot read .*\.db: database is locked\. Try again"):
        follower.catch_up()
    writer.close()
    assert follower.catch_up().texts == ["one", "re: one"]


@pytest.mark.parametrize("kind", DATABASES)
def test_no_lock_is_held_between_pages(kind):
    store = talked(kind, "x" * 2_000_000, "two")
    pages = store.reader.pages(store.reader.source(store.session))
    next(pages)
    store.turn("three")
    assert next(pages).messages
