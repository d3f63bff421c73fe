"""The node type `command`. Every run imports this, so the rest loads when it is needed."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import attrs

from threadle import Above, Between, Look, NodeType, config

if TYPE_CHECKING:
    from threadle import Setup, Step, Value


@config
class CommandConfig:
    argv: list[str]
    """The program and its arguments; no shell reads them. {{input}} and {{param:NAME}} are filled
    in. A first word that is just a param may hold several words, such as pytest -x."""
    env: dict[str, str] = attrs.field(factory=dict)
    """More environment variables, filled in likewise."""
    stdin: bool = True
    """Whether the program gets the input on stdin."""
    timeout_ms: Annotated[int, Above(0)] = 600_000
    max_output_chars: Annotated[int, Between(100, 4_194_304)] = 100_000
    """The most of its output that goes into an agent's prompt. All other nodes get it whole."""
    label: str | None = None


def _prepare(config: CommandConfig, setup: Setup) -> CommandConfig:
    from threadle_nodes.commands.running import prepare

    return prepare(config, setup)


async def _run(config: CommandConfig, step: Step) -> Value:
    from threadle_nodes.commands.running import run

    return await run(config, step)


NODE_TYPE = NodeType(
    "command",
    "Runs a program, and sends its output out by pass or fail, as its exit code says.",
    CommandConfig,
    _run,
    _prepare,
    title=lambda config: config.label or ("command" if "{{" in config.argv[0] else config.argv[0]),
    outputs=("pass", "fail", "err"),
    templates=("argv", "env"),
    markers={"argv": ("input",), "env": ("input",)},
    per_item=True,
    failure_ports=("fail",),
    look=Look(
        name="Command",
        glyph="$",
        category="Code",
        card=("argv",),
        advanced=("env", "stdin", "maxOutputChars"),
        labels={"argv": "Program and arguments"},
        start={"argv": ["make", "test"]},
    ),
)
