"""The flags that shape a run, and their checks."""

from __future__ import annotations

import math
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from cleo.io.inputs.option import Option

from threadle.cli.command import DIRECTORY, Command, flag, value
from threadle.engine.run_option import RunOption
from threadle.errors import UsageError
from threadle.graph.model import NAME

MAX_PARAM_CHARS = 100_000
MAX_PARAM_FILE_BYTES = 64 << 20

CHOICE_FLAGS = (
    value("param", "NAME=VALUE: fill {{param:NAME}}.", repeats=True),
    value("param-file", "NAME=PATH: fill it from a file; - is stdin.", repeats=True),
    value("label", "TEXT: what lists call the job."),
    value("provider", "ID: move every agent call to this provider."),
    value("model", "NAME: the agents' model; `default` is the CLI's own choice."),
    value("fallback", "PROVIDER[:MODEL]: carries on at a usage limit or an outage.", repeats=True),
    value("allow-tool", "RULE: let agents use a tool, such as 'Bash(pytest:*)'.", repeats=True),
)
PLACE_FLAGS = (
    DIRECTORY,
    value("from", "NODE: run this and all after it, on earlier results.", repeats=True),
    value("only", "NODE: run this alone, on earlier results.", repeats=True),
)
LIMIT_FLAGS = (
    flag("approve-all", "Pass approval gates and parks. It lifts no limit, and grants no tool."),
    flag("ask", "Wait for you when an agent needs a permission or has a question."),
    flag("accept-imported", "Confirm a graph that was imported or has full access."),
    value("max-spend", "USD: stop when the job has cost this much."),
    value("max-tokens", "N: stop when the job has used this many tokens."),
    value("max-calls", "N: make at most this many agent calls."),
    value("timeout", "TIME: stop after this long, such as 90s, 45m or 2h."),
    value("max-wait", "TIME: fail rather than wait longer for a usage limit to lift."),
)


def option_fields(command: Command) -> dict[str, Any]:
    """The fields of `RunOptions` for which the user gave a flag."""
    declared = {word.name for word in command.all_words() if isinstance(word, Option)}
    given = {name: command.option(name) for name in declared}
    fields: dict[str, Any] = {
        "params": _params(given.get("param", []), given.get("param-file", []))
    }
    for name, (field, convert) in _FIELDS.items():
        if given.get(name) not in (None, False, []):
            try:
                fields[field] = convert(given[name])
            except ValueError as error:
                raise UsageError(f'--{name} must be {error}, not "{given[name]}"') from None
    if given.get("dir") is not None:
        fields["directory"] = command.directory
    # An empty value counts: on a resume, it takes the earlier one back.
    fields["extra"] = {
        name: str(Path(chosen).absolute()) if chosen and option.is_path else chosen
        for name, option in command.app.registry.all(RunOption).items()
        if (chosen := given.get(name)) not in (None, False)
    }
    return fields


def seconds(text: str) -> float:
    found = re.fullmatch(r"([0-9]{1,12}(?:\.[0-9]+)?)\s*(ms|s|m|h|d)?", text.strip().lower())
    if not found:
        raise ValueError("a time such as 90s, 45m, 2h or 7d")
    return float(found[1]) * {"ms": 0.001, "m": 60, "h": 3600, "d": 86400}.get(found[2], 1)


def _dollars(text: str) -> float:
    try:
        amount = float(text.removeprefix("$"))
    except ValueError:
        amount = math.nan
    if not 0 <= amount < math.inf:
        raise ValueError("an amount in dollars such as 2.50")
    return amount


def _count(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,15}", text):
        raise ValueError("a whole number")
    return int(text)


def _name(text: str) -> str:
    if not text.strip():
        raise ValueError("a name")
    return text


_FIELDS: dict[str, tuple[str, Callable[[Any], object]]] = {
    "label": ("label", _name),
    "provider": ("provider", _name),
    "model": ("model", _name),
    "fallback": ("fallback", list),
    "allow-tool": ("allowed_tools", list),
    "from": ("from_nodes", list),
    "only": ("only_nodes", list),
    "approve-all": ("approve_all", bool),
    "ask": ("ask", bool),
    "accept-imported": ("accept_imported", bool),
    "max-spend": ("max_spend", _dollars),
    "max-tokens": ("max_tokens", _count),
    "max-calls": ("max_calls", _count),
    "timeout": ("timeout_s", seconds),
    "max-wait": ("max_wait_s", seconds),
}


def _params(pairs: list[str], files: list[str]) -> dict[str, str]:
    params = {}
    for pair in pairs:
        name, text = _pair("param", pair, "VALUE")
        if len(text) > MAX_PARAM_CHARS:
            raise UsageError(
                f"--param {name} is over {MAX_PARAM_CHARS:,} characters. Use --param-file."
            )
        params[name] = text
    sources = [_pair("param-file", pair, "PATH") for pair in files]
    if [path for _, path in sources].count("-") > 1:
        raise UsageError("only one --param-file can read stdin")
    for name, path in sources:
        if name in params:
            raise UsageError(f'the param "{name}" is given twice')
        params[name] = _read(f"--param-file {name}={path}", path)
    return params


def _pair(flag_name: str, pair: str, what: str) -> tuple[str, str]:
    name, equals, rest = pair.partition("=")
    if not equals or not re.fullmatch(NAME, name):
        raise UsageError(
            f'bad --{flag_name} "{pair[:80]}": write NAME={what}, where NAME is 1 to 64 '
            "letters, digits, _ or -"
        )
    return name, rest


def _read(place: str, path: str) -> str:
    try:
        with sys.stdin.buffer if path == "-" else Path(path).expanduser().open("rb") as file:
            content = file.read(MAX_PARAM_FILE_BYTES + 1)
        if len(content) > MAX_PARAM_FILE_BYTES:
            raise UsageError(f"{place}: it is over {MAX_PARAM_FILE_BYTES >> 20} MiB")
        return re.sub("\r\n?", "\n", content.decode("utf-8-sig"))
    except OSError as error:
        raise UsageError(f"{place}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        raise UsageError(f"{place}: byte {error.start} is not UTF-8. Save it as UTF-8.") from None
