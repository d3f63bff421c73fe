"""The public helpers that the providers have in common."""

from datetime import datetime

import pytest

from threadle import Spent, StepError, UnknownSession, Usage, UsageLimit, call_failure, spent_so_far
from threadle.agents.tool_rules import ToolRule
from threadle.sdk.providers.agent_files import agent_files

NOW = datetime(2026, 12, 30, 12, 0, 30).timestamp()


def failure(text, at=NOW, **facts):
    return call_failure("toy", text, login="toy login", at=at, **facts)


@pytest.mark.parametrize(
    ("text", "status", "kind", "retry"),
    [
        ("Request rejected (429)", 429, StepError, True),
        ("Overloaded", 529, StepError, True),
        ("Not logged in", None, StepError, False),
        ("Credit balance is too low", 400, StepError, False),
        ("Your workspace is out of credits. Add credits to continue", None, StepError, False),
        ("You hit your spend cap set in your workspace", None, StepError, False),
        ("You've hit your monthly spend limit", 429, StepError, False),
        ("You've hit your monthly spend limit · resets Jan 2", 429, UsageLimit, False),
        ("Please log out and sign in again", None, StepError, False),
        ("Login expired · Please run /login", None, StepError, False),
        ("OAuth token has expired", None, StepError, False),
        ("Token refresh failed: 400", None, StepError, False),
        ("The security token included in the request is expired", None, StepError, False),
        ("Your session has expired", None, StepError, False),
        ("Your account is not active, please check your billing details", 429, StepError, False),
        ("Quota exceeded. Check your plan and billing details", None, StepError, False),
        ("Quota exceeded for quota metric 'requests per minute'", 429, StepError, True),
        ("Quota exceeded for online_prediction_requests_per_base_model", 429, StepError, True),
        ("You exceeded your current quota. Please retry in 34.07s", 429, StepError, True),
        ("Prompt is too long", 400, StepError, False),
        ("Cannot use this model: x", None, StepError, False),
        ("Session not found", None, UnknownSession, False),
        ("Free usage exceeded", None, UsageLimit, False),
    ],
)
def test_failures_are_classified(text, status, kind, retry):
    error = failure(text, status=status)
    assert (type(error), error.retry) == (kind, retry)
    assert text in str(error)


@pytest.mark.parametrize(
    ("ending", "local_time"),
    [
        ("try again at 7:58 PM.", "2026-12-30 19:59"),
        ("try again at 12:00 PM.", "2026-12-30 12:01"),
        ("resets 12am", "2026-12-31 00:01"),
        ("resets Jan 2, 9am", "2027-01-02 09:01"),
        ("try again at Jan 5th, 2027 7:58 AM.", "2027-01-05 07:59"),
        ("try again in 2 days 17 hours 1 minute.", "2027-01-02 05:01:30"),
        ("limits will reset when your monthly cycle ends on 1/15/2027.", "2027-01-15"),
    ],
)
def test_reset_times(ending, local_time):
    limit = failure(f"You've hit your usage limit · {ending}")
    assert limit.resets_at == datetime.fromisoformat(local_time).timestamp()


def test_a_reset_time_just_past_is_not_tomorrow():
    at = 1_800_000_000  # 08:00 UTC
    assert failure("You've hit your limit · resets 7:55am (UTC)", at=at).resets_at == at - 240


def test_reset_times_in_a_named_zone_or_epoch_seconds():
    midnight = datetime.fromisoformat("2027-01-01T00:00Z").timestamp()
    limit = failure("You've hit your session limit · resets 3:50pm (Asia/Tokyo)", at=midnight)
    assert limit.resets_at == datetime.fromisoformat("2027-01-01T06:51Z").timestamp()
    assert failure("Claude AI usage limit reached|1800000000").resets_at == 1800000000


def test_regaining_access_on_a_date():
    limit = failure("You will regain access on 2027-02-01 at 00:00 UTC.", status=400)
    assert limit.resets_at == datetime.fromisoformat("2027-02-01T00:00Z").timestamp()


@pytest.mark.parametrize("ending", ["", "resets 3pm (Mars/Olympus)", "resets Feb 31", "reset soon"])
def test_an_unclear_reset_time_is_unknown(ending):
    assert failure(f"usage limit reached {ending}").resets_at is None


def test_rules_have_one_spelling():
    assert ToolRule.parse("Bash(npm test:*)") == ToolRule.parse("Bash(npm test *)")
    assert ToolRule.parse("Bash(*)") == ToolRule("Bash")
    assert str(ToolRule.parse("WebFetch(domain:*)")) == "WebFetch(domain:*)"


def test_unpriced_tokens_are_not_hidden_behind_priced_ones():
    parts = [Usage("a", 1, usd=0.5), Usage("a", 2, usd=0.25), Usage("a", 4, usd=0), Usage("b")]
    assert spent_so_far(parts) == [Spent((Usage("a", 3, usd=0.75), Usage("a", 4)))]
    assert spent_so_far([Usage("a", usd=0)]) == []


def test_the_nearest_agent_file_wins(tmp_path):
    for path, text in {
        "repo/agents/one.md": "---\nname: 'twin'\nmodel: near # why\n---\nmodel: prose",
        "user/two.md": "---\nname: twin\n---",
        "user/plain.md": "No front matter.",
        "agents/outside.md": "Above the repository.",
        "repo/.git/HEAD": "",
    }.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(text)
    found = agent_files(str(tmp_path / "repo/src"), ["agents"], [tmp_path / "user"])
    assert [(agent.name, agent.scope, agent.model) for agent in found] == [
        ("twin", "project", "near"),
        ("plain", "user", ""),
    ]
