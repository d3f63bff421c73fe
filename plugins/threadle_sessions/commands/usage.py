from __future__ import annotations

from typing import Any

from threadle import JSON, UsageError, flag, value
from threadle.cli.command import PORT
from threadle_sessions.commands.base import IndexCommand, dollars
from threadle_sessions.usage import usage
from threadle_sessions.usage_csv import usage_csv

_TOKENS = {
    "input": "inputTokens",
    "output": "outputTokens",
    "cache write": "cacheCreationTokens",
    "cache read": "cacheReadTokens",
}


class Usage(IndexCommand):
    words = (
        value("by", "WHAT: day (the default), project, model, provider or workflow."),
        value("since", "DAY: the first, as 2026-03-31, today, or 7d for seven days ago."),
        value("until", "DAY: the last."),
        flag("csv", "Print the rows as CSV."),
        JSON,
        PORT,
    )
    details = "Days are local. ≈ marks an estimate from list prices, and ? one that holds a guess."

    def handle(self) -> None:
        if self.option("csv") and self.option("json"):
            raise UsageError("give --csv or --json, not both")
        by = (self.option("by") or "day").lower()
        since, until = self.option("since"), self.option("until")
        if self.names_a_server:
            report = self.server().call("GET /api/usage", by=by, since=since, until=until)
        else:
            report = usage(self.app, by, since, until, self.progress)
        if self.option("json"):
            self.out.json(report)
        elif self.option("csv"):
            self.out.write(usage_csv(report))
        else:
            self._table(by, report)
        self.warn(report["warnings"])

    def _table(self, by: str, report: dict[str, Any]) -> None:
        whole = report["totals"]
        rows = [*report["rows"], {by: "total", **whole}] if report["rows"] else []
        nameless = "(by hand)" if by == "workflow" else "(unknown)"
        figures = [[*(f"{row[key]:,}" for key in _TOKENS.values()), dollars(row)] for row in rows]
        cells = [[row[by] or nameless, *each] for row, each in zip(rows, figures, strict=True)]
        self.out.table([by, *_TOKENS, "cost"], cells, "usage")
        if whole["estimate"]:
            self.out.line("≈ estimated from list prices, where the agent recorded no cost", "dim")
        if unknown := ", ".join(model or "(unknown)" for model in whole["unknownModels"]):
            self.out.line(
                f"? no price is known for {unknown}: the highest was taken. "
                "Give yours in the setting `prices`.",
                "dim",
            )
        if calls := whole["callsWithoutUsage"]:
            self.out.line(
                f"? {calls} call(s) reported no usage: each counts as `unpricedCallUsd`", "dim"
            )
