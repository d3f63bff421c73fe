"""Reads the `usage` of a response from Anthropic's API, as streams and transcripts hold it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from threadle import Usage


def billed_model(answered: str, requested: str | None) -> str:
    """Bedrock's price depends on the region in the name, which its responses leave out."""
    is_bedrock = requested and "anthropic." in requested and answered in requested
    return requested if requested and is_bedrock else answered


def billed_parts(model: str, usage: Mapping[str, Any]) -> list[Usage]:
    """The response itself, then the work for it that its own counts leave out."""
    mode = "batch" if usage.get("service_tier") == "batch" else ""
    if usage.get("inference_geo") == "us":
        mode = f"{mode} regional".lstrip()
    own_mode = f"fast {mode}".rstrip() if usage.get("speed") == "fast" else mode
    own = _part(model, usage, own_mode)
    steps = usage.get("iterations")
    if not steps:
        return [own]
    # If another model took over, that one's step is the response, and the rest were declined.
    fell_back = any(step.get("type") == "fallback_message" for step in steps)
    others, contexts = [], []
    for step in steps:
        kind = step.get("type") or "message"
        part = _part(step.get("model") or model, step, mode if step.get("model") else own_mode)
        if kind == ("fallback_message" if fell_back else "message"):
            contexts.append(part.context)
        elif kind != "message" or part.output:
            others.append(part)
    return [own._replace(context=max(contexts, default=own.context)), *others]


def _part(model: str, usage: Mapping[str, Any], mode: str) -> Usage:
    fresh, output = usage.get("input_tokens") or 0, usage.get("output_tokens") or 0
    read = usage.get("cache_read_input_tokens") or 0
    written = usage.get("cache_creation_input_tokens") or 0
    writes, tools = usage.get("cache_creation"), usage.get("server_tool_use")
    hour = (writes and min(writes.get("ephemeral_1h_input_tokens") or 0, written)) or 0
    searches = (tools and tools.get("web_search_requests")) or 0
    context = fresh + read + written
    return Usage(model, fresh, output, read, written, None, hour, searches, mode, context)
