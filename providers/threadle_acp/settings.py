"""This plugin's key in `settings.json`."""

from typing import Annotated

import attrs

from threadle import Matches, config

_NAME = Matches(
    r"(?!auto(-\d)?$)[a-z][a-z0-9_-]*", "a name in small letters, digits and dashes, but not auto"
)


@config
class AcpAgent:
    command: list[str]
    """The program that speaks the protocol, and its arguments."""
    env: dict[str, str] = attrs.field(factory=dict)
    project_config: list[str] | None = None
    """The files and folders of a project from which it may start programs."""

    def __attrs_post_init__(self) -> None:
        if not (self.command and self.command[0]):
            raise ValueError('command: give a program and its arguments, as ["opencode", "acp"]')


@config
class AcpSettings:
    acp_agents: dict[Annotated[str, _NAME], AcpAgent] = attrs.field(factory=dict)
    """More providers, by name: any agents that speak the Agent Client Protocol."""
