"""Fills in a command's arguments, so that text from wires and params stays text."""

from __future__ import annotations

import os
import re
import shlex
import sys
from collections.abc import Callable

from threadle import Problem, Refused
from threadle.graph.values import as_bytes, check_length
from threadle_nodes.commands.scripts import (
    code_positions,
    positional_from,
    program_position,
    reads_script_from_stdin,
)

INPUT = "{{input}}"
_MOST_BYTES = 131_071
_PARAM = re.compile(r"\{\{param:[\w-]{1,64}\}\}")
_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""", re.DOTALL)
_SHELL_SYNTAX = re.compile(r"&&|\|\||[|;&<>`$\n]|^\w+=")
_RUN_AS_CODE = re.compile("BASH_ENV|ENV|PS4|PROMPT_COMMAND|BASH_FUNC_.*|NODE_OPTIONS|PERL5OPT")
_AS_TEXT = (
    'Give the text as an argument of its own, as in ["sh", "-c", "echo \\"$1\\"", "sh", '
    '"{{input}}"], or in "env", or read it from stdin.'
)

Fill = Callable[[str], str]


def has_marker(word: str) -> bool:
    return INPUT in word or bool(_PARAM.search(word))


def filled(template: str, fill: Fill, text: str) -> str:
    check_length(len(text) * template.count(INPUT))
    # Split first, so that a marker inside a param's value stays text.
    result = text.join(map(fill, template.split(INPUT)))
    if "\0" in result:
        raise Refused(f'"{template[:80]}" would hold a NUL character. Give such text by stdin.')
    if len(content := as_bytes(result)) > _MOST_BYTES and sys.platform == "linux":
        raise Refused(
            f'"{template[:80]}" would have {len(content):,} bytes, and Linux allows '
            f"{_MOST_BYTES:,}. Give such text by stdin."
        )
    return os.fsdecode(content)


def check_environment(env: dict[str, str]) -> None:
    for name, template in env.items():
        if not re.fullmatch(r"[^=\0]+", name):
            raise Refused(Problem.at("data.env", f'"{name}" cannot be the name of a variable'))
        if has_marker(template) and _RUN_AS_CODE.fullmatch(name):
            raise Refused(
                Problem.at(f"data.env.{name}", "programs run this variable as code. Use another.")
            )


def arguments(argv: list[str], fill: Fill, text: str, stdin: bool) -> list[str]:
    """`stdin` says whether the program gets text there. Raises `Refused`."""
    given = _split(argv[0], fill(argv[0])) if _PARAM.fullmatch(argv[0]) else []
    words = [*given, *argv[bool(given) :]]
    templates = [at for at in range(len(given), len(words)) if has_marker(words[at])]
    # A param may name the program, so what is code is told from the words with params filled in.
    shape = [fill(word) if at in templates else word for at, word in enumerate(words)]
    code = {*code_positions(words), *code_positions(shape)}
    as_text = positional_from(shape)
    result = words.copy()
    for at in range(len(given), len(words)):
        template, place = words[at], f"data.argv[{at - len(given) + bool(given)}]"
        result[at] = filled(template, fill, text)
        if at not in templates:
            continue
        if at in code:
            raise Refused(
                Problem.at(place, f"text that is filled in here would run as code. {_AS_TEXT}")
            )
        if INPUT in template and at == program_position(shape):
            raise Refused(Problem.at(place, f"the input cannot name the program. {_AS_TEXT}"))
        is_option = result[at].startswith("-") and not template.startswith("-")
        if is_option and at < as_text:
            why = (
                f'"{result[at][:40]}" would be taken for an option. Put "--" before '
                f'"{template[:80]}", join it to its option as in "--name={{{{input}}}}", or '
                'begin a path with "./".'
            )
            raise Refused(Problem.at(place, why))
    if stdin and reads_script_from_stdin(shape):
        raise Refused(
            Problem.at("data.argv", f"this shell would run its input as code. {_AS_TEXT}")
        )
    return result


def _split(marker: str, line: str) -> list[str]:
    try:
        words = shlex.split(line)
    except ValueError as error:
        raise Refused(f"{marker} is no command: {str(error).lower()} in `{line[:200]}`") from None
    if not words:
        raise Refused(f"{marker} is empty, and must name a program")
    if syntax := _SHELL_SYNTAX.search(_QUOTED.sub("_", line.strip())):
        raise Refused(
            f"{marker} holds {syntax[0]!r}, but no shell reads it. If you mean one to, give: "
            f"sh -c {shlex.quote(line.strip()[:200])}"
        )
    return words
