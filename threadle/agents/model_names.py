"""Finds the model behind the name that a cloud, a gateway or a CLI gives it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

_BEDROCK = re.compile(r"(?:([a-z-]+)\.)?[a-z-]+\.([a-z].*?)(?:-v\d+)?(?::\w+)*")
_CLAUDE = "(opus|sonnet|haiku|fable|mythos)"
# Cursor writes "claude-4.5-sonnet", "sonnet-4.5" and "Codex 5.3".
_SPELLINGS = (
    (rf"^(?:claude-)?([4-9](?:[.-]\d)?)-{_CLAUDE}", r"claude-\2-\1"),
    (rf"^{_CLAUDE}-(?=\d)", r"claude-\1-"),
    (r"^(claude-\D*\d)\.(?=\d)", r"\1-"),
    (r"^codex-(\d[\d.]*)", r"gpt-\1-codex"),
)
_OPTION = re.compile(
    r"[-:](thinking|none|minimal|low|medium|x?high|extra|max|fast|1m|nitro|floor|online)$"
)


class Listing(NamedTuple):
    """Where the price table may have a model."""

    model: str
    provider: str | None = None
    mode: str = ""
    """What the name adds to the price there, as in `Usage.mode`."""


def is_fast(name: str) -> bool:
    return bool(re.search(r"[- ]fast\b(?!=)|fast=true", name.lower()))


def listings(name: str) -> Iterator[Listing]:
    """The likeliest first."""
    # Options are in brackets, as in "[1m]". Vertex puts "@" before the date.
    whole = re.sub(r"\[.*", "", name.lower()).strip().replace(" ", "-")
    *gateways, model = whole.split("/")
    model, mode = model.replace("@", "-"), ""
    if bedrock := _BEDROCK.fullmatch(model):
        yield Listing(model, "aws")
        model, mode = bedrock[2], "" if bedrock[1] in (None, "global") else "regional"
    for pattern, spelling in _SPELLINGS:
        model = re.sub(pattern, spelling, model)
    forms = [model]
    while _OPTION.search(forms[-1]):
        forms.append(_OPTION.sub("", forms[-1]))
    if is_fast(name):
        yield Listing(f"{forms[-1]}-fast", "cursor")
    # The table takes "gpt-5-high" for no model, but "mistral-medium" is one.
    yield from (Listing(form, mode=mode) for form in forms)
    yield Listing(f"{forms[-1]}-preview")
    if gateways:
        yield Listing(whole)
        yield Listing(whole.partition("/")[2], gateways[0])
        yield Listing(f"{gateways[-1]}/{model}", "openrouter")
    # A deployment's or an alias's name often holds the model's.
    if inner := re.search(r"(?<=[-_:])(claude|gpt|gemini|grok)-.*", model):
        yield from listings(inner[0])
