"""What a thread's responses used, and how they were bought."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from threadle import Usage


def mode_of(service_tier: str | None) -> str:
    """Codex's config says "fast" for what its records call "priority"."""
    if service_tier in (None, "default", "auto"):
        return ""
    return "fast" if service_tier == "priority" else str(service_tier)


def is_billed_search(item: Mapping[str, Any]) -> bool:
    """Whether the item is a search that costs. To open a page, or to look in one, is free."""
    action = (item.get("action") or {}).get("type", "search")
    return item.get("type") == "web_search_call" and action == "search"


def usage_of(model: str, usage: Mapping[str, int]) -> Usage:
    read, written = usage.get("cached_input_tokens", 0), usage.get("cache_write_input_tokens", 0)
    fresh = max(usage.get("input_tokens", 0) - read - written, 0)
    return Usage(model, fresh, usage.get("output_tokens", 0), read, written)


class Responses:
    """The responses of one call, from the records of its thread's and its subagents' rollouts."""

    def __init__(self) -> None:
        self.used: list[Usage] = []
        self._modes: dict[str, str] = {}
        self._models: dict[str, str] = {}
        self._searches: dict[str, int] = {}

    def take(self, thread: str, kind: str, payload: dict[str, Any]) -> None:
        match kind, payload:
            case "event_msg", {"thread_settings": dict(settings)}:
                self._modes[thread] = mode_of(settings.get("service_tier"))
            case "turn_context", {"model": str(model)}:
                self._models[thread] = model
            case "event_msg", {"type": "task_started"}:
                self._searches.pop(thread, None)
            case "response_item", _ if is_billed_search(payload):
                self._searches[thread] = self._searches.get(thread, 0) + 1
            case "token_usage_record", {"usage": usage}:
                searches = self._searches.pop(thread, 0)
                # A subagent's file may begin with a copy of its parent's history.
                if payload.get("thread_id", thread) == thread:
                    mode, context = self._modes.get(thread, ""), usage.get("input_tokens", 0)
                    # Older versions name the model only once a turn.
                    model = payload.get("model") or self._models.get(thread, "default")
                    used = usage_of(model, usage)
                    self.used.append(
                        used._replace(web_searches=searches, mode=mode, context=context)
                    )
