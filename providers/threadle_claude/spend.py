"""One call's spend: tokens response by response, until a result gives the dollars."""

from __future__ import annotations

from typing import Any

from threadle import Spent, Usage, spent_so_far


class Spend:
    def __init__(self, *, resumed: bool) -> None:
        self._resumed = resumed
        self._settled: list[Usage] = []
        self._responses: dict[str, Usage] = {}

    def so_far(self) -> list[Spent]:
        return spent_so_far([*self._settled, *self._responses.values()])

    def open(self, message: dict[str, Any]) -> None:
        """Note a response, once: it is repeated for each of its blocks."""
        usage = _from_api(message.get("model", ""), message.get("usage") or {})
        self._responses.setdefault(message.get("id", ""), usage)

    def update(self, message_id: str, usage: dict[str, Any]) -> None:
        """Take a response's closing counts; until then its output count is a stub."""
        if before := self._responses.get(message_id):
            after = _from_api(before.model, usage)
            self._responses[message_id] = Usage(
                before.model,
                after.input or before.input,
                after.output or before.output,
                after.cache_read or before.cache_read,
                after.cache_write or before.cache_write,
            )

    def settle(self, result: dict[str, Any], model: str) -> None:
        if since_last := result.get("model_usage_since_last_result"):
            self._settled += _by_model(since_last)
        elif since_last is None and not self._resumed and result.get("total_cost_usd"):
            # Older versions give only the session's totals, which are this call's if it is new.
            whole = _from_api(model, result.get("usage") or {})
            whole = whole._replace(usd=result["total_cost_usd"])
            self._settled = _by_model(result.get("modelUsage") or {}) or [whole]
        else:
            return
        self._responses.clear()


def _from_api(model: str, usage: dict[str, Any]) -> Usage:
    return Usage(
        model,
        usage.get("input_tokens") or 0,
        usage.get("output_tokens") or 0,
        usage.get("cache_read_input_tokens") or 0,
        usage.get("cache_creation_input_tokens") or 0,
    )


def _by_model(models: dict[str, dict[str, Any]]) -> list[Usage]:
    return [
        Usage(
            usage.get("canonicalModel") or model,
            usage.get("inputTokens") or 0,
            usage.get("outputTokens") or 0,
            usage.get("cacheReadInputTokens") or 0,
            usage.get("cacheCreationInputTokens") or 0,
            usage.get("costUSD"),
        )
        for model, usage in models.items()
    ]
