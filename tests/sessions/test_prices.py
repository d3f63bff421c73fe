"""What the stores say was bought, and what 0.1.0 had noted of it."""

import contextlib
import json
import sqlite3
from pathlib import Path

import pytest

from tests.sessions.stores import MODEL, NOON, Transcript, now, outputs
from tests.stored.releases import RELEASES
from threadle import App, Spent, Usage
from threadle_backup.restore import restore_backup
from threadle_backup.saving import make_backup
from threadle_claude.reader import ClaudeReader
from threadle_sessions.usage import usage

BEDROCK = "us.anthropic.claude-sonnet-4-5-20250929-v1:0"
STEP = {"input_tokens": 100_000, "output_tokens": 10_000}
ADVISOR = {"type": "advisor_message", "model": "claude-opus-4-6", **STEP}


def cost(app):
    return pytest.approx(usage(app)["totals"]["costUsd"])


def line(**row):
    return json.dumps(row).encode() + b"\n"


def totals_row(**models):
    return line(type="cost-state", modelUsage={m.replace("_", "-"): n for m, n in models.items()})


@pytest.mark.parametrize(
    ("model", "more", "usd"),
    [
        ("claude-opus-5-5", {"speed": "fast"}, 1.2),
        ("claude-opus-4-6", {"speed": "fast", "inference_geo": "us"}, 4.95),
        (MODEL, {"inference_geo": "us"}, 0.495),
        (MODEL, {"service_tier": "batch"}, 0.225),
        (MODEL, {"speed": "standard", "service_tier": "priority", "inference_geo": ""}, 0.45),
        (MODEL, {"server_tool_use": {"web_search_requests": 3}}, 0.48),
        ("claude-haiku-5-5", {"input_tokens": 150_000}, 0.1),
        (MODEL, {"cache_read_input_tokens": 100_001}, 0.6 + 0.0600006 + 0.225),
        (MODEL, {"iterations": [{"type": "message", **STEP}, ADVISOR, ADVISOR]}, 0.45 + 1.5),
        (MODEL, {"iterations": [{"type": "compaction", **STEP}, {"type": "message", **STEP}]}, 0.9),
        (MODEL, {"input_tokens": 300_000, "iterations": [{"type": "message", **STEP}] * 3}, 1.05),
        (
            MODEL,
            {"iterations": [ADVISOR | {"type": "message"}, {"type": "fallback_message", **STEP}]},
            0.75 + 0.45,
        ),
    ],
)
def test_a_claude_response_costs_what_it_bought(threadle_app, tmp_path, model, more, usd):
    transcript = Transcript("one").user("hi").answer("a", 1, model=model)
    usage(threadle_app)
    transcript.answer("a", 0, model=model, **STEP | more).copy("fork")
    assert cost(threadle_app) == usd

    backup = make_backup(threadle_app)
    for path in transcript.path.parent.iterdir():
        path.unlink()
    restore_backup(new := App(tmp_path / "new", threadle_app.registry), backup, ["usage"])
    assert cost(new) == usd


def test_many_short_prompts_are_no_long_one(threadle_app):
    transcript = Transcript("one").user("hi")
    for name in "abc":
        transcript.answer(name, 0, **STEP)
    assert cost(threadle_app) == 3 * 0.45


def test_bedrocks_region_is_taken_from_the_request(threadle_app):
    message = {"id": "a", "model": "claude-sonnet-4-5-20250929", "usage": STEP}
    Transcript("one").append(line(type="assistant", message=message, requestedModel=BEDROCK))
    assert cost(threadle_app) == 0.495


def test_searches_that_leave_no_row_are_counted(threadle_app):
    used = {"inputTokens": 100_000, "outputTokens": 10_000, "webSearchRequests": 5}
    transcript = Transcript("one").user("hi").append(line(type="api-request"))
    transcript.answer("a", 0, **STEP).append(totals_row(claude_sonnet_4_5=used))
    assert cost(threadle_app) == 0.45 + 0.05


def test_a_response_in_a_progress_row_counts_once_and_is_the_subagents(threadle_app, sessions):
    def progress(inner):
        return {"type": "progress", "data": {"type": "agent_progress", "message": inner}}

    def said(name, output):
        message = {"id": name, "model": MODEL, "usage": {"output_tokens": output}}
        return progress({"type": "assistant", "message": message})

    parent = Transcript("main").user("hi").answer("own", 1)
    Transcript("helper", parent="main", time=NOON + 9).user("look").answer("kept", 10)
    shell = {"type": "progress", "data": {"type": "bash_progress", "message": "text"}}
    for row in (said("kept", 10), said("lost", 3), said("lost", 100), progress(said("deep", 1000))):
        parent.append(line(**row) + line(**shell))
    report = usage(threadle_app)
    assert (report["totals"]["outputTokens"], report["warnings"]) == (1111, [])
    assert [row["tokensOut"] for row in sessions.listed(threadle_app)] == [1101]


def test_a_codex_thread_is_priced_by_its_tier_at_each_response(threadle_app):
    def settings(**tier):
        return "event_msg", {"type": "thread_settings_applied", "thread_settings": tier}

    def response(name, prompt=100_000):
        used = {"input_tokens": prompt}
        return "token_usage_record", {"response_id": name, "model": "gpt-5.5", "usage": used}

    def tool(action):
        return "response_item", {"type": "web_search_call", "action": {"type": action}}

    thread = "01a2e209-46bb-7111-9178-c125c2d83eef"
    path = Path.home() / f".codex/sessions/2027/01/04/rollout-2027-01-04T18-49-48-{thread}.jsonl"
    path.parent.mkdir(parents=True)
    expected = 0
    for records, usd in [
        ([("session_meta", {"id": thread}), response("a"), settings(service_tier="priority")], 0.5),
        ([response("b")], 1.25),
        ([settings(service_tier="flex"), response("c")], 0.25),
        ([settings(), response("d", 300_000), tool("search")], 3),
        ([tool("open_page"), response("e"), response("f")], 1.01),
    ]:
        with path.open("ab") as file:
            file.writelines(line(type=kind, payload=payload) for kind, payload in records)
        assert cost(threadle_app) == (expected := expected + usd)


def test_the_store_outweighs_a_report_that_has_only_the_same_tokens(run, ask, stored, threadle_app):
    def work(request, emit):
        transcript = Transcript("session-1", time=now()).user("hi")
        transcript.answer("a", 0, model="claude-opus-5-5", speed="fast", **STEP)
        emit(Spent((Usage("claude-opus-5-5", 100_000, 10_000),)))
        return "done"

    stored.script = work
    run(ask)
    assert cost(threadle_app) == 1.2


class TestFromRelease:
    """0.1.0 has read a fast session with an advisor, and a long one that is gone by now."""

    SESSIONS = ("kept", "gone")
    CHARGES = (
        ("kept", "a", "claude-opus-5-5", 100_000),
        ("kept", "unlisted:kept:0:claude-opus-4-6", "claude-opus-4-6", 100_000),
        ("gone", "b", MODEL, 300_000),
        ("gone", f"unlisted:gone:0:{MODEL}", MODEL, 300_000),
    )
    RIGHT = 1.2 + 0.75 + (1.8 + 0.225) + (0.9 + 0.15)

    @pytest.fixture(autouse=True)
    def transcript(self):
        used = {"inputTokens": 100_000, "outputTokens": 10_000}
        kept = Transcript("kept").user("hi").append(line(type="api-request"))
        kept.answer("a", 0, model="claude-opus-5-5", speed="fast", iterations=[ADVISOR], **STEP)
        kept.append(totals_row(claude_opus_5_5=used, claude_opus_4_6=used))

    def test_its_ledger(self, threadle_app):
        source = ClaudeReader().source("kept")
        dump = RELEASES / "0.1.0/config/plugins/sessions/index.db.sql"
        path = threadle_app.plugin_folder("sessions") / "index.db"
        path.parent.mkdir(parents=True, exist_ok=True)
        with contextlib.closing(sqlite3.connect(path)) as db, db:
            db.executescript(dump.read_text())
            db.executemany(
                "INSERT INTO sessions (number, provider, id, here, stamp, size, bookmark) "
                "VALUES (?, 'claude-code', ?, ?, ?, ?, ?)",
                [
                    (0, "kept", 1, source.stamp, source.size, json.dumps(scanned(source))),
                    (1, "gone", 0, None, 1, None),
                ],
            )
            db.executemany(
                f"INSERT INTO charges VALUES ('claude-code', ?, ?, {NOON}, ?, ?, 10000, "
                "0, 0, NULL, 0, NULL)",
                [(self.SESSIONS.index(session), *rest) for session, *rest in self.CHARGES],
            )
            db.execute("UPDATE sessions SET directory = '/theirs' WHERE id = 'gone'")
            continued = "provider = 'claude-code', session = 'gone', began = 0"
            db.execute(f"UPDATE calls SET {continued} WHERE number = 1")
        nine_calls = 0.09
        assert cost(threadle_app) == self.RIGHT + nine_calls
        projects = outputs(usage(threadle_app, "project"))
        assert (projects["/theirs"], projects["@ROOT@/project"]) == (20_020, 160)

    @pytest.mark.parametrize("read_first", [False, True])
    def test_its_backup(self, threadle_app, read_first):
        if read_first:
            usage(threadle_app)
        charges = [
            ["claude-code", session, name, NOON, model, prompt, 10_000, 0, 0, None, 0]
            for session, name, model, prompt in self.CHARGES
        ]
        content = json.dumps({"schemaVersion": 1, "charges": charges})
        files = [{"path": "usage/charges-1.json", "content": content}]
        restore_backup(threadle_app, {"$schema": "threadle/backup@1", "files": files})
        assert cost(threadle_app) == self.RIGHT


def scanned(source):
    return ClaudeReader().scan(source).bookmark
