"""What the real opencode cannot be made to do on demand."""

import contextlib
import json
import sqlite3
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.providers.calls import HANG
from threadle import Usage
from threadle.agents.tool_rules import ToolRule
from threadle_opencode.permissions import permission_rules
from threadle_opencode.provider import Opencode


def step(text, reason="stop", cost=0.5):
    head = {"sessionID": "s", "timestamp": time.time() * 1000}
    tokens = {"input": 10, "output": 2, "reasoning": 3}
    return [
        {**head, "type": "step_start", "part": {}},
        {**head, "type": "text", "part": {"messageID": text, "text": text}},
        {**head, "type": "step_finish", "part": {"reason": reason, "tokens": tokens, "cost": cost}},
    ]


@pytest.fixture
def opencode(played):
    return lambda steps, **fields: played(Opencode(), steps, **fields)


async def test_a_cost_of_zero_is_unknown(opencode):
    call = await opencode(step("a", cost=0), model="local/llama").run()
    assert call.usage == (Usage("llama", 10, 5, usd=None),)


@pytest.mark.parametrize(("reason", "why"), [("length", "cut off"), ("tool-calls", "without an")])
async def test_text_before_an_early_end_is_no_answer(opencode, reason, why):
    call = opencode(step("half", reason))
    await call.fails(why)
    assert call.usage[0].usd == 0.5


async def test_troubles_that_it_got_over_do_not_fail_the_call(opencode):
    then = datetime.fromtimestamp(time.time() - 3600, UTC).isoformat()
    limit = f'timestamp={then} message="stream error" mode=primary error.error="usage limit"'
    steps = [*step("who", "unknown"), *step("le"), ["stderr", limit], ["sleep", 0.2]]
    assert (await opencode(steps).run()).answer == "whole"


async def test_a_subagents_name_fails(opencode):
    warning = '! agent "general" is a subagent, not a primary agent. Falling back to default agent'
    assert not (await opencode([["stderr", warning], HANG], agent="general").fails("sub")).retry


async def test_an_unreadable_store_is_remarked_on(opencode):
    call = opencode(step("a"))
    store = Path(call.provider.storage())
    store.parent.mkdir(parents=True)
    store.write_text("not a database")
    await call.run()
    assert call.answer == "a"
    assert call.remarks.count("may go uncounted") == 1


async def test_the_users_inline_config_is_kept_and_comes_first(opencode, monkeypatch):
    monkeypatch.setenv("OPENCODE_CONFIG_CONTENT", '{"model": "a/b", "permission": "allow"}')
    seen = (await opencode(step("a"), agent="plan").run()).cli.seen
    config = json.loads(seen["env"]["OPENCODE_CONFIG_CONTENT"])
    assert (config["model"], next(iter(config["permission"]))) == ("a/b", "*")
    assert config["agent"]["plan"]["permission"]["edit*"] == {"*": "deny"}


async def test_a_model_without_its_provider_is_refused(opencode):
    assert not (await opencode([], model="sonnet").fails("provider/model")).retry


async def test_a_session_id_that_is_no_text_is_refused(opencode):
    call = opencode([], session="\ud800")
    store = Path(call.provider.storage())
    store.parent.mkdir(parents=True)
    with contextlib.closing(sqlite3.connect(store)) as database:
        database.execute("CREATE TABLE session (id, directory)")
    await call.fails("is no session")


def test_rules_that_cannot_be_expressed_grant_nothing():
    texts = ["WebFetch(domain:example.com)", "Edit(src/*.py)", "Edit(docs/**)", "mcp__db__query"]
    rules, remarks = permission_rules("ask", [ToolRule.parse(text) for text in texts])
    assert rules["webfetch*"] == {"*": "deny"}
    assert [rule for rule in rules["edit*"].items() if rule[1] != "deny"] == [
        ("*", "ask"),
        ("docs/*", "allow"),
    ]
    assert rules["db_query"] == {"*": "allow"}
    assert [remark.split()[0] for remark in remarks] == texts[:2]


@pytest.mark.parametrize(("collisions", "status"), [(2, "done"), (99, "failed")])
def test_a_start_that_collides_on_the_database_is_made_again(
    flow, run, tmp_path, monkeypatch, collisions, status
):
    text = {"type": "text", "sessionID": "ses_1", "part": {"text": "hi"}}
    end = {"type": "step_finish", "part": {"reason": "stop", "cost": 0.5, "tokens": {"input": 1}}}
    (tmp_path / "opencode").write_text(f"""#!/bin/sh
[ "$1" = run ] || exit 0
echo >>{tmp_path}/starts
[ $(wc -l <{tmp_path}/starts) -gt {collisions} ] || {{ echo 'Failed query: CREATE' >&2; exit 1; }}
echo '{json.dumps(text)}'; echo '{json.dumps(end)}'
""")
    (tmp_path / "opencode").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    monkeypatch.setattr("random.random", lambda: 0)
    result = run(flow.prompt("p", "x").agent("a", "p", provider="opencode"))
    assert (result.status, result.spend.usd) == (status, 0.5 if status == "done" else 0)
    assert len((tmp_path / "starts").read_text()) == min(collisions + 1, 5)
