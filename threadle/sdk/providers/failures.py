"""Tells a usage limit, and an error that cannot get better, from one worth another attempt.

Only a CLI's error text comes here, never an answer, which may well quote such words.
"""

from __future__ import annotations

import re

from threadle.errors import StepError, UnknownSession, UsageLimit
from threadle.sdk.providers.reset_time import reset_time

_MOST_QUOTED = 600
_LIMIT = (
    r"hit your [\w -]{0,30}limit|usage limit|usage exceeded|out of (extra )?usage"
    r"|limit reached\W+resets|regain access on"
)
_NO_SESSION = r"no conversation found|session not found|no rollout found|valid session id"
_NO_LOGIN = (
    r"not logged in|failed to authenticate|authentication (required|failed)"
    r"|(invalid|incorrect) (x-)?api.key|api key is missing|missing environment variable"
    r"|(sign|log) in again|run /login|re-?authenticate|token refresh failed|invalid_grant"
    r"|(login|token|credentials?|key|sign-in|session) "
    r"(has |have |is |was )?(been )?(expired|revoked)"
    r"|token included in the request is (expired|invalid)|organization has been disabled"
)
_NO_MODEL = r"model not found|with the selected model|cannot use this model|model is not supported"
_NO_AGENT = r"""agent ["'].*["'] (not found|is a subagent)"""
_NO_CREDIT = (
    r"credit balance|insufficient.(quota|balance|credits|funds)|quota exceeded|current quota"
    r"|out of (usage )?credits|(requires|needs) (more|usage) credits|no payment method"
    r"|with your ChatGPT plan, upgrade|account is not active"
)
_SPEND_CAP = r"spend(ing)?.(cap|limit)|credit limit|billing.hard.limit|budget has been exceeded"
# Google and Azure call a rate limit a quota, in the words that OpenAI has for spent credit.
_RATE_QUOTA = r"per.?(minute|base.model)|retry (in|after) [\d.]+ ?m?s"
_OUTAGE = (
    r"overloaded|high demand|at capacity|rate.?limit|too many requests|internal.server.error"
    r"|(service|temporarily) unavailable|bad gateway|gateway time-?out|(error|status):? (429|5\d\d)"
    r"|(unable to|cannot|could not) connect|connection (error|refused|reset|failed)"
    r"|ECONN(REFUSED|RESET)|fetch failed|stream disconnected|request timed out"
)
_TOO_LONG = r"prompt is too long|context (window|length)"
_BAD_FLAG = r"unknown option|unexpected argument"


def call_failure(
    provider: str,
    text: str,
    *,
    login: str,
    at: float,
    status: int | None = None,
    resets_at: float | None = None,
) -> StepError:
    """The error for a call that `provider`'s CLI ended with `text` at the time `at`.

    `login` is the command that signs in, and `status` the HTTP status if there was one.
    `resets_at` says that the CLI reported a limit by other means than its words.
    """

    def says(pattern: str) -> bool:
        return bool(re.search(pattern, text, re.IGNORECASE))

    cause = f"{provider}: {text.strip()[:_MOST_QUOTED].rstrip('.')}."
    needs_money = (says(_SPEND_CAP) or says(_NO_CREDIT)) and not says(_RATE_QUOTA)
    if resets_at or says(_LIMIT) or needs_money:
        resets_at = resets_at or reset_time(text, at)
        # Waiting brings no money, unless the provider says when it will.
        if resets_at or not needs_money:
            return UsageLimit(cause, resets_at)
    if says(_NO_SESSION):
        return UnknownSession(f"{cause} Check the session's id and provider, or start a new one.")
    if says(_SPEND_CAP):
        fix = "Raise the limit in the provider's account, or use another provider."
    elif status == 402 or needs_money:
        fix = "Add credit to the account, or use another provider."
    elif status in (401, 403) or says(_NO_LOGIN):
        fix = f"Sign in with `{login}`, or check the API key."
    elif status == 404 or says(_NO_MODEL):
        fix = "Choose a model that `threadle models` lists."
    elif says(_NO_AGENT):
        fix = "Choose an agent that `threadle agents` lists."
    elif status == 413 or says(_TOO_LONG):
        fix = "Shorten the input, or start a new session."
    elif says(_BAD_FLAG):
        fix = "Update the CLI."
    else:
        is_down = status == 429 or (status or 0) >= 500 or says(_OUTAGE)
        return StepError(cause, unavailable=is_down)
    return StepError(f"{cause} {fix}", retry=False, unavailable=status == 402 or needs_money)


def no_answer(provider: str, exit_code: int | None) -> StepError:
    """The error for a call that ended with neither an answer nor an error of its own."""
    if exit_code == 0:
        return StepError(f"{provider} ended without an answer. Ask for a reply in the prompt.")
    how = f"exited {exit_code}" if exit_code and exit_code < 128 else "was killed"
    return StepError(f"{provider} {how} before it answered, and gave no reason. Run it again.")
