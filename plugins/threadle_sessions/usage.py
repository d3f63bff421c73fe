"""What sessions and workflow runs have used, together."""

from __future__ import annotations

import datetime
import re
from collections import defaultdict
from typing import Any, Literal

from threadle import App, UsageError, suggest
from threadle.agents.pricing import Pricer
from threadle_sessions.backlog import Progress, quietly
from threadle_sessions.index import Index
from threadle_sessions.schema import SLOT_MS, USAGE
from threadle_sessions.totals import APART, SUMS, totals

By = Literal["day", "project", "model", "provider", "workflow"]

_DAY = f"date({{}} * {SLOT_MS // 1000}, 'unixepoch', 'localtime')"
_OWN = "(SELECT {} FROM sessions WHERE sessions.number = sums.session)"
# A session that a workflow began in a worktree belongs to its project, also when continued by hand.
_PROJECT = _OWN.format(
    "coalesce((SELECT directory FROM calls WHERE calls.provider = sessions.provider "
    "AND session = coalesce(parent, id) AND began), directory)"
)
# For each grouping: the key of a store's charges, and that of a call's report.
_KEYS = {
    "day": (_DAY.format("slot"), _DAY.format(f"started / {SLOT_MS}")),
    "project": (f"coalesce(directory, {_PROJECT})", "directory"),
    "model": ("nullif(model, '')",) * 2,
    "provider": (_OWN.format("provider"), "provider"),
    "workflow": ("workflow",) * 2,
}
_QUERY = f"""
SELECT key, {SUMS}, sum(silent) FROM (
    SELECT {{}} AS key, {USAGE}, 0 AS silent FROM sums LEFT JOIN calls ON number = call
    WHERE slot * {SLOT_MS} BETWEEN ?1 AND ?2 AND NOT coalesce(counts, 0)
    UNION ALL
    SELECT {{}}, {USAGE}, silent FROM reports CROSS JOIN calls ON number = call
    WHERE started BETWEEN ?1 AND ?2 AND counts
) GROUP BY key, {APART}
"""


def usage(
    app: App,
    by: str = "day",
    since: str | None = None,
    until: str | None = None,
    progress: Progress = quietly,
) -> dict[str, Any]:
    """`since` and `until` are local days, and both are included."""
    if by not in _KEYS:
        raise UsageError(f'no usage by "{by[:100]}"{suggest(by, _KEYS)} Use {", ".join(_KEYS)}.')
    first = 0 if since is None else _midnight("since", since)
    last = 1 << 62 if until is None else _midnight("until", until, days_later=1) - 1
    if first > last:
        raise UsageError(f"since ({since}) is after until ({until})")
    pricer = Pricer(app)
    groups = defaultdict(list)
    with Index(app, progress) as index:
        index.update(meanwhile=pricer.table.load_if_needed)
        for key, *sums in index.db.execute(_QUERY.format(*_KEYS[by]), [first, last]):
            groups[key].append(sums)
        warnings = index.warnings()
    rows = [{by: key, **totals(pricer, sums)} for key, sums in groups.items()]
    rows.sort(key=lambda row: row["day"] if by == "day" else -row["costUsd"])
    whole = totals(pricer, (sums for group in groups.values() for sums in group))
    return {"by": by, "totals": whole, "rows": rows, "warnings": warnings}


def _midnight(name: str, text: str, days_later: int = 0) -> int:
    try:
        if ago := re.fullmatch(r"([0-9]+)d|today", text.lower()):
            day = datetime.date.today() - datetime.timedelta(int(ago[1] or 0))
        else:
            day = datetime.date.fromisoformat(text)
        start = datetime.datetime.combine(day + datetime.timedelta(days_later), datetime.time())
        return int(start.timestamp()) * 1000
    except (ValueError, OverflowError):
        raise UsageError(
            f'{name} must be a day such as 2026-03-31, "today", or 7d for seven days ago, '
            f'not "{text[:100]}"'
        ) from None
