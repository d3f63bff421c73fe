"""One call's spend: tokens response by response, until a result gives the dollars."""

from __future__ import annotations

from typing import Any

from threadle import Spent, Usage, spent_so_far
from threadle.agents.stored import Bookmark
from threadle.sdk.transcripts.files import file_source, jsonl_below
from threadle_claude.api_usage import billed_model, billed_parts
from threadle_claude.home import config_dir

_COUNTS = {
    "input": "inputTokens",
    "output": "outputTokens",
    "cache_read": "cacheReadInputTokens",
    "cache_write": "cacheCreationInputTokens",
    "cache_write_1h": "cacheCreationEphemeral1hInputTokens",
    "web_searches": "webSearchRequests",
}


class Spend:
    def __init__(self, *, resumed: bool) -> None:
        self._resumed = resumed
        self._settled: list[Usage] = []
        self._responses: dict[str, list[Usage]] = {}
        self._opening_usage: dict[str, dict[str, Any]] = {}
        """The opening usage of the responses that the stream has not closed. It never closes a
        subagent's."""
        self._init: dict[str, Any] = {}
        self._bookmarks: dict[str, tuple[str, Bookmark]] = {}

    def so_far(self) -> list[Spent]:
        return spent_so_far([*self._settled, *self._unsettled()])

    def begin(self, init: dict[str, Any]) -> None:
        self._init = init

    def open(self, message: dict[str, Any]) -> None:
        """Note a response, once: it is repeated for each of its blocks."""
        if (key := message.get("id", "")) not in self._responses:
            model = billed_model(message.get("model", ""), self._init.get("model"))
            self._responses[key] = billed_parts(model, usage := message.get("usage") or {})
            self._opening_usage[key] = usage

    def update(self, message_id: str, usage: dict[str, Any]) -> None:
        """Take a response's closing counts; until then its output count is a stub."""
        if before := self._responses.get(message_id):
            given = {name: value for name, value in usage.items() if value}
            whole = self._opening_usage.get(message_id, {}) | given
            self._responses[message_id] = billed_parts(before[0].model, whole)

    def read_subagents(self) -> list[Spent]:
        """Takes the closing counts of their responses, which only their transcripts have."""
        from threadle_claude.scan import scan

        session, stored = self._init.get("session_id"), dict[str, list[Usage]]()
        for folder in config_dir().glob(f"projects/*/{session}/subagents"):
            for name, path in jsonl_below(folder):
                stamp, bookmark = self._bookmarks.get(path, (None, None))
                if (source := file_source(name, path)) and source.stamp != stamp:
                    found = scan(source, bookmark)
                    self._bookmarks[path] = source.stamp, found.bookmark
                    for charge in found.charges:
                        response = charge.id.partition("#")[0]
                        used = Usage(*charge[2:-1])
                        context = used.context or used.tokens - used.output
                        stored.setdefault(response, []).append(used._replace(context=context))
        # The others are of earlier calls, or are in a result's totals.
        news = stored.keys() & self._responses.keys()
        self._responses.update({key: stored[key] for key in news})
        return self.so_far() if news else []

    def settle(self, result: dict[str, Any], model: str) -> None:
        if since_last := result.get("model_usage_since_last_result"):
            self._settled += self._by_model(since_last)
        elif since_last is None and not self._resumed and result.get("total_cost_usd"):
            # Older versions give only the session's totals, which are this call's if it is new.
            whole = billed_parts(model, result.get("usage") or {})[0]
            whole = whole._replace(usd=result["total_cost_usd"], context=0)
            self._settled = self._by_model(result.get("modelUsage") or {}) or [whole]
        else:
            return
        self._responses.clear()
        self._opening_usage.clear()

    def _unsettled(self) -> list[Usage]:
        return [part for parts in self._responses.values() for part in parts]

    def _by_model(self, models: dict[str, dict[str, Any]]) -> list[Usage]:
        parts = []
        for model, totals in models.items():
            counts: dict[str, Any] = {key: totals.get(name) or 0 for key, name in _COUNTS.items()}
            if _has_its_price(model, totals):
                name = totals.get("canonicalModel") or model
                parts.append(Usage(name, usd=totals.get("costUSD"), **counts))
                continue
            # Rates go by the request, so only what no response accounts for is left as a sum.
            for part in self._unsettled():
                if part.model in (model, model.partition("[")[0], totals.get("canonicalModel")):
                    parts.append(part._replace(model=model))
                    counts = {field: left - getattr(part, field) for field, left in counts.items()}
            parts.append(Usage(model, **counts))
        return parts


def _has_its_price(model: str, totals: dict[str, Any]) -> bool:
    """Claude Code guesses for a model that it does not know, and omits Bedrock's regional rates."""
    basis = totals.get("costBasis", "list")
    is_regional = "anthropic." in model and "global.anthropic." not in model
    return basis != "unknown" and not (basis == "list" and is_regional)
