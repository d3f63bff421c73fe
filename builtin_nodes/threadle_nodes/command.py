"""The node type `command`. Every run imports this, so the rest loads when it is needed."""

from __future__ import annotations

from typing import TYPE_CHECKING

from threadle import Look, NodeType, ShortForm
from threadle_nodes.commands.config import CommandConfig
from threadle_nodes.results import SHAPE_FIELDS, SHAPE_IS_FIXED, schema_of

if TYPE_CHECKING:
    from threadle import Setup, Step, Value

_FIELDS = {"env": "env", "stdin": "stdin", "edits": "edits", "rerun": "rerun", **SHAPE_FIELDS}


def _prepare(config: CommandConfig, setup: Setup) -> CommandConfig:
    from threadle_nodes.commands.running import prepare

    return prepare(config, setup)


async def _run(config: CommandConfig, step: Step) -> Value:
    from threadle_nodes.commands.running import run

    return await run(config, step)


def _title(config: CommandConfig) -> str:
    words = config.argv or config.line or ["shell"]
    program = words.split()[0] if isinstance(words, str) else words[0]
    return config.label or ("command" if "{{" in program else program)


NODE_TYPE = NodeType(
    "command",
    "Runs a program, and sends its output out by pass or fail, as its exit code says.",
    CommandConfig,
    _run,
    _prepare,
    title=_title,
    outputs=("pass", "fail", "err"),
    templates=("argv", "line", "env", "stdin"),
    markers={"argv": ("input",), "line": ("input",), "env": ("input",)},
    verbatim={
        "script": 'Give the value through env, as in env: {NAME: "{{ … }}"}, and write "$NAME".',
        **SHAPE_IS_FIXED,
    },
    returns=schema_of,
    per_item=True,
    failure_ports=("fail",),
    look=Look(
        *("Command", "$", "Code"),
        card=("argv",),
        multiline=("script",),
        advanced=("line", "script", "env", "stdin", "returns", "outputSchema", "maxOutputChars"),
        labels={"argv": "Program and arguments", "line": "Command line"},
        start={"argv": ["make", "test"]},
    ),
    short_forms=(
        ShortForm(
            "run",
            {"run": "line", **_FIELDS},
            summary="Runs a program, with no shell. A value is never more than one argument.",
            takes_defaults=True,
        ),
        ShortForm(
            "shell",
            {"shell": "script", **_FIELDS},
            summary="Runs a script with bash -euo pipefail. Values reach it through env.",
            takes_defaults=True,
        ),
    ),
)
