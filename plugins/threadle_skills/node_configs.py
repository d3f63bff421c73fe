"""The data of `skill` and `rules` nodes."""

from typing import Annotated, Literal

import attrs

from threadle import Above, config


@config
class RulesConfig:
    name: str = ""
    """The file, such as AGENTS.md (in a terminal: `threadle skills rules` lists them)."""
    path: str = ""
    """Picks one of the files that were found. Any other path is passed over for the name."""
    source: str | None = None
    """Of several with this name, prefer the one whose source holds this text."""


@config
class SkillConfig:
    name: str = ""
    """The skill's folder name (in a terminal: `threadle skills` lists them)."""
    mode: Literal["inject", "invoke"] = "inject"
    """inject passes the skill's text on; invoke has an agent carry it out on the input."""
    provider: str | None = None
    """For invoke: a provider's id, or auto. claude-code if not set."""
    model: str | None = None
    """For invoke. default is the CLI's own choice."""
    access: Literal["read", "edit", "full"] | None = None
    """For invoke: look only, change the project's files, or do anything with no sandbox."""
    allowed_tools: list[str] = attrs.field(factory=list)
    """For invoke: rules such as Bash(pytest:*), beside the skill's own allowed-tools."""
    timeout_ms: Annotated[int, Above(0)] | None = None
    """For invoke: how long the agent may take."""
    path: str = ""
    """Picks one of the files that were found. Any other path is passed over for the name."""
    origin: Literal["project", "custom", "imported", "global"] | None = None
    """Of several with this name, prefer one from here."""
    source: str | None = None
    """Of several with this name, prefer the one whose source holds this text."""
    description: str | None = None
    """Only shown."""
    auto_invoke: bool | None = None
    """Only shown. Change it on the skill itself (in a terminal: `threadle skills toggle`)."""
    shadowed_by: str | None = None
    """Only shown: the source of a skill with this name that comes first."""
