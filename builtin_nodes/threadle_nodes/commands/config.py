from __future__ import annotations

from typing import Annotated, Any

import attrs

from threadle import Above, Between, config


@config
class CommandConfig:
    argv: list[str] | None = None
    """The program and its arguments; no shell reads them. {{input}} and {{param:NAME}} are filled
    in. A first word that is just a param may hold several words, such as pytest -x."""
    line: str | list[str] | None = None
    """In place of argv: one line, which is split into words before it is filled in."""
    script: str | None = None
    """In place of argv: a script for bash. It is no template, so give it values through env."""
    env: dict[str, str] = attrs.field(factory=dict)
    """More environment variables, filled in likewise."""
    stdin: bool | str = True
    """Whether the program gets the input on stdin; or the text that it gets there."""
    returns: Any = None
    """The type of what it prints, such as int, a | b, [text] or {title: text}."""
    output_schema: dict[str, Any] | None = None
    """In place of returns: a JSON Schema."""
    timeout_ms: Annotated[int, Above(0)] = 600_000
    max_output_chars: Annotated[int, Between(100, 4_194_304)] = 100_000
    """The most of its output that goes into an agent's prompt. All other nodes get it whole."""
    label: str | None = None
