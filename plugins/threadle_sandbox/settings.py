"""The keys of `settings.json` that widen a sandbox. A workflow or a project cannot set them."""

from __future__ import annotations

from typing import Annotated

import attrs

from threadle import Matches, config

_PORT = r"([1-9]\d{0,3}|[1-5]\d{4}|6[0-4]\d{3}|65[0-4]\d\d|655[0-2]\d|6553[0-5])"
# A port of this machine is opened inside too, where nothing may listen below 1024.
_NO_LOW_PORT = r"(?!(localhost|127\.0\.0\.1):(\d{1,3}|10[01]\d|102[0-3])$)"
_HOST = Matches(
    rf"{_NO_LOW_PORT}((\*\.)?[\w-]+(\.[\w-]+)*|\[[\da-fA-F:]+\])(:{_PORT})?",
    "a host such as example.com, *.example.com or localhost:5432, with a port of at most 65535 "
    "and, on localhost, at least 1024",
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
