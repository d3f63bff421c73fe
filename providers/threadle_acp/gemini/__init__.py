"""The provider for Google's Gemini CLI."""

from __future__ import annotations

from typing import TYPE_CHECKING

from threadle import hookimpl

if TYPE_CHECKING:
    from threadle import Provider


@hookimpl
def threadle_providers() -> list[Provider]:
    from threadle_acp.gemini.provider import Gemini

    return [Gemini()]
