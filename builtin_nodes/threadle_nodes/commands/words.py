"""Fills in a command's arguments, so that text from wires, params and other steps stays text."""

from __future__ import annotations

import os
import re
import shlex
import sys
from collections.abc import Callable
from typing import NamedTuple

from threadle import Problem, Refused
from threadle.graph.values import as_bytes, check_length
from threadle_nodes.commands.config import CommandConfig
from threadle_nodes.commands.line import Slot, Word, split_line
from threadle_nodes.commands.scripts import (
    code_positions,
    positional_from,
    program_position,
    reads_script_from_stdin,
)

INPUT = "{{input}}"
BASH = ("bash", "-euo", "pipefail", "-c")
_MOST_BYTES = 131_071
_MARKER = re.compile(r"(\{\{(?:input|param:[\w-]{1,64})\}\})")
_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""", re.DOTALL)
_SHELL_SYNTAX = re.compile(r"&&|\|\||[|;&<>`$\n]|^\w+=")
_RUN_AS_CODE = re.compile("BASH_ENV|ENV|PS4|PROMPT_COMMAND|BASH_FUNC_.*|NODE_OPTIONS|PERL5OPT")
_AS_AN_ARGUMENT = (
    'Give the text as an argument of its own, as in ["sh", "-c", "echo \\"$1\\"", "sh", '
    '"{{input}}"], or in "env", or read it from stdin.'
)
_IN_ENV = "Give the value in `env`, on `stdin`, or as an argument of its own."

Fill = Callable[[str], str]


class Command(NamedTuple):
    """A node's command before it is filled in."""

    key: str
    """The key of `data` that it comes from."""
    words: list[Word]
    env: dict[str, Word]
    is_list: bool

    @staticmethod
    def of(config: CommandConfig, is_step: bool) -> Command:
        """Only a step has expressions. Raises `Refused`."""
        given = {"argv": config.argv, "line": config.line, "script": config.script}
        key, *others = [key for key, value in given.items() if value is not None] or ["argv"]
        if others:
            raise Refused(Problem.at(f"data.{others[0]}", f"it has {key} too; keep only one"))
        source, path = given[key], f"data.{key}"
        if key == "script":
            words: list[Word] = [(word,) for word in (*BASH, str(source))]
        elif isinstance(source, str):
            words = split_line(_pieces(source, is_step), path)
        else:
            words = [_pieces(word, is_step) for word in source or ()]
        if not (words and written(words[-1 if key == "script" else 0]).strip()):
            why = {
                "argv": 'it must begin with a program, as in ["pytest", "-x"]',
                "line": "it must begin with a program, as in pytest -x",
                "script": "it is empty",
            }
            raise Refused(Problem.at(path, why[key]))
        env = {name: _pieces(template, is_step) for name, template in config.env.items()}
        _check_environment(env)
        return Command(key, words, env, isinstance(source, list))

    def environment(self, fill: Fill, text: str) -> dict[str, str]:
        return {name: _filled(word, fill, text) for name, word in self.env.items()}

    def arguments(self, fill: Fill, text: str, stdin: bool) -> list[str]:
        """`text` is the input, and `stdin` whether the program gets any. Raises `Refused`."""
        words, added = self.words, 0
        match words[0]:
            case (Slot(marker, is_param=True),):
                given = _split(marker, fill(marker))
                words, added = [*((word,) for word in given), *words[1:]], len(given) - 1
        # A param may name the program, so what is code is told with the params filled in too.
        shape = [_with_params(word, fill) for word in words]
        code = {*code_positions([*map(written, words)]), *code_positions(shape)}
        as_text, program = positional_from(shape), program_position(shape)
        advice = _AS_AN_ARGUMENT if self.key == "argv" else _IN_ENV
        result = [_filled(word, fill, text) for word in words]
        for at, word in enumerate(words):
            slots = [part for part in word if isinstance(part, Slot)]
            if not slots:
                continue
            path = f"data.{self.key}" + (f"[{at - added}]" if self.is_list else "")
            template = written(word)
            if at in code:
                why = f"text that is filled in here would run as code. {advice}"
            elif at == program and INPUT in template:
                why = f"the input cannot name the program. {advice}"
            elif at == program and len(word) == 1 and not slots[0].is_param:
                why = f"only a param can name the program, and {template[:80]} is none. {advice}"
            elif at < as_text and result[at].startswith("-") and not template.startswith("-"):
                why = (
                    f'"{result[at][:40]}" would be taken for an option. Put "--" before '
                    f'"{template[:80]}", join it to its option as in '
                    f'"--name={slots[0].template[:80]}", or begin a path with "./".'
                )
            else:
                continue
            raise Refused(Problem.at(path, why))
        if stdin and reads_script_from_stdin(shape):
            why = f"this shell would run its input as code. {advice}"
            raise Refused(Problem.at(f"data.{self.key}", why))
        return result


def written(word: Word) -> str:
    return "".join(part.template if isinstance(part, Slot) else part for part in word)


def _pieces(template: str, is_step: bool) -> Word:
    found: list[str | Slot] = []
    if is_step and "{{" in template:
        from threadle.graph.templates import split

        for piece in split(template, ("input",)):
            if isinstance(piece, str):
                found += _pieces(piece, False)
            else:
                found.append(Slot(piece.text, piece.path[:1] == ("params",)))
        return tuple(found)
    for at, piece in enumerate(_MARKER.split(template)):
        found.append(Slot(piece, piece != INPUT) if at % 2 else piece)
    return tuple(filter(None, found))


def _with_params(word: Word, fill: Fill) -> str:
    return written(
        tuple(fill(p.template) if isinstance(p, Slot) and p.is_param else p for p in word)
    )


def _filled(word: Word, fill: Fill, text: str) -> str:
    parts = [
        part if isinstance(part, str) else text if part.template == INPUT else fill(part.template)
        for part in word
    ]
    check_length(sum(map(len, parts)))
    result, name = "".join(parts), written(word)[:80]
    if "\0" in result:
        raise Refused(f'"{name}" would hold a NUL character. Give such text by stdin.')
    if len(content := as_bytes(result)) > _MOST_BYTES and sys.platform == "linux":
        raise Refused(
            f'"{name}" would have {len(content):,} bytes, and Linux allows '
            f"{_MOST_BYTES:,}. Give such text by stdin."
        )
    return os.fsdecode(content)


def _check_environment(env: dict[str, Word]) -> None:
    for name, word in env.items():
        if not re.fullmatch(r"[^=\0]+", name):
            raise Refused(Problem.at("data.env", f'"{name}" cannot be the name of a variable'))
        if _RUN_AS_CODE.fullmatch(name) and any(isinstance(part, Slot) for part in word):
            raise Refused(
                Problem.at(f"data.env.{name}", "programs run this variable as code. Use another.")
            )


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
