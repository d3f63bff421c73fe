"""The provider for opencode."""

from __future__ import annotations

from typing import TYPE_CHECKING

from threadle import hookimpl

if TYPE_CHECKING:
    from threadle import Provider


@hookimpl
def threadle_providers() -> list[Provider]:
    from threadle_opencode.provider import Opencode

    return [Opencode()]
