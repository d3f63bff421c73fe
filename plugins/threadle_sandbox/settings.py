"""The keys of `settings.json` that widen a sandbox. A workflow or a project cannot set them."""

from __future__ import annotations

from typing import Annotated

import attrs

from threadle import Matches, config

_HOST = Matches(
    r"((\*\.)?[\w-]+(\.[\w-]+)*|\[[\da-fA-F:]+\])(:\d{1,5})?",
    "a host such as example.com, *.example.com or localhost:5432",
)
_PATH = Matches(r"~?/.*", "a path that begins with / or ~/")
_NAME = Matches(r"\w+\*?", "a variable's name, which may end in *")


@config
class SandboxSettings:
    sandbox_hosts: list[Annotated[str, _HOST]] = attrs.field(factory=list)
    """More hosts that a sandbox may reach. Without a port, that is on 80 and 443."""
    sandbox_readable: list[Annotated[str, _PATH]] = attrs.field(factory=list)
    """More files and folders that a sandbox may read."""
    sandbox_writable: list[Annotated[str, _PATH]] = attrs.field(factory=list)
    """More folders that a sandbox may write to."""
    sandbox_env: list[Annotated[str, _NAME]] = attrs.field(factory=list)
    """More of your environment variables that enter a sandbox."""
