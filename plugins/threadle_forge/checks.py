"""Waits for a commit's checks, and reports those that failed."""

from __future__ import annotations

import re
from typing import NamedTuple

import trio

from threadle import NotFound, ThreadleError
from threadle.graph.durations import seconds_in
from threadle.shortening import last_part
from threadle_forge.api import Forbidden
from threadle_forge.configs import Waiting
from threadle_forge.forge import Check, Forge
from threadle_forge.text import paragraphs

_LONGEST_PAUSE_S = 30
_LOG_CHARS = 20_000
_MOST_LOGS = 5
_TIMES_AND_COLOURS = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z |\x1b\[[\d;]*m", re.M)


class Verdict(NamedTuple):
    summary: str
    failures: str = ""


class Wait:
    def __init__(self, config: Waiting) -> None:
        self._config = config
        self._began = trio.current_time()

    async def pause(self) -> None:
        if (left := seconds_in(self._config.wait) - self._elapsed) <= 0:
            raise ThreadleError(f"the checks have not ended after {self._config.wait}")
        await trio.sleep(min(1 + self._elapsed / 4, _LONGEST_PAUSE_S, left))

    async def verdict(self, forge: Forge, commit: str) -> Verdict | None:
        """None while a check is under way, or may be yet to begin."""
        checks = await forge.checks(commit)
        if not checks:
            is_early = self._elapsed < seconds_in(self._config.start_within)
            return None if is_early else Verdict("No check has reported, so it is untested.")
        if any(check.state == "pending" for check in checks):
            return None
        failed = [check for check in checks if check.state == "failed"]
        reports = [await _report(forge, c, n < _MOST_LOGS) for n, c in enumerate(failed)]
        summary = f"{len(checks) - len(failed)} of {len(checks)} checks passed."
        return Verdict(summary, paragraphs(*reports))

    @property
    def _elapsed(self) -> float:
        return trio.current_time() - self._began


async def _report(forge: Forge, check: Check, with_log: bool) -> str:
    log = ""
    if check.job is not None and with_log:
        try:
            log = last_part(_TIMES_AND_COLOURS.sub("", await forge.log(check.job)), _LOG_CHARS)
        except (NotFound, Forbidden) as error:
            log = f"Its log cannot be read: {error}"
    head = f'The check "{check.name}" failed. {check.url}'.strip()
    return "\n".join(filter(None, (head, last_part(check.summary, _LOG_CHARS), log.strip())))
