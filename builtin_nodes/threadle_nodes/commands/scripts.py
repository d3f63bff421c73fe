"""Which arguments well-known programs run as code."""

from __future__ import annotations

import re
from collections.abc import Iterator

_SHELL = re.compile(r"(r?ba|da|z|m?k|a|fi|t?c)?sh")
_PYTHON = re.compile(r"(python|pypy)[\d.]*")
_SHELL_OPTION_WITH_VALUE = re.compile(r"[-+]\w*[oO]|--rcfile|--init-file")
# A program, and its options whose value is code.
_CODE_OPTIONS = [
    (re.compile(program), re.compile(option, re.IGNORECASE * (program == "pwsh")))
    for program, option in (
        (_PYTHON.pattern, r"-[bBdEiIOqsSuvx]*c"),
        ("node|nodejs|bun|tsx|deno", r"-pe|-[ep]|--eval|--print|eval"),
        (r"perl[\d.]*|ruby|lua|Rscript|osascript", r"-[acilnpsw0-9]*[eE]"),
        ("php", r"-r"),
        ("pwsh", r"-command|-c"),
        ("su|runuser|flock|script|npx|fish", r"--command|--call|-[a-z]?c"),
        ("g?sed", r"--expression|-[nrEsuz]*e"),
    )
]
# These join all their arguments into a line for a shell.
_JOINS = ("ssh", "watch", "parallel")
_FIRST_OPERAND = re.compile("[gmn]?awk|g?sed")
_LAUNCHERS = (
    "env",
    "exec",
    "nice",
    "nohup",
    "setsid",
    "stdbuf",
    "sudo",
    "time",
    "timeout",
    "xargs",
)
_OF_A_LAUNCHER = re.compile(r"-.*|[\d.]+[smhd]?|\w+=.*", re.DOTALL)


def program_position(words: list[str]) -> int:
    """Past `env`, `timeout 60` and the like."""
    at = 0
    while at < len(words) - 1 and (
        _name(words[at]) in _LAUNCHERS or (at and _OF_A_LAUNCHER.fullmatch(words[at]))
    ):
        at += 1
    return at


def code_positions(words: list[str]) -> Iterator[int]:
    """An interpreter counts wherever it stands, as in `docker run image sh -c`."""
    program = program_position(words)
    if _name(words[program]) in _JOINS:
        yield from range(program + 1, len(words))
    for at, name in enumerate(map(_name, words)):
        if _SHELL.fullmatch(name):
            options, operand = _shell_options(words, at)
            if _has_flag(options, "c"):
                yield from range(at + 1, operand + 1)
        if name == "env" and words[at + 1 : at + 2] and words[at + 1].startswith(("-S", "--split")):
            yield from (at + 1, at + 2)
        if _FIRST_OPERAND.fullmatch(name) and not {"-f", "-e"}.intersection(words[at:]):
            operands = (n for n in range(at + 1, len(words)) if not words[n].startswith("-"))
            yield next((n for n in operands if words[n - 1] not in ("-v", "-F")), len(words))
        for interpreter, option in _CODE_OPTIONS:
            if interpreter.fullmatch(name):
                yield from _values_of(option, words, at)


def positional_from(words: list[str]) -> int:
    """The position from which a word that starts with a dash is no option."""
    at = program_position(words)
    name, found = _name(words[at]), [len(words)]
    if "--" in words[at:]:
        found.append(words.index("--", at) + 1)
    if _SHELL.fullmatch(name) or _PYTHON.fullmatch(name):
        found += [position + 1 for position in code_positions(words)][-1:]
    return min(found)


def reads_script_from_stdin(words: list[str]) -> bool:
    at = program_position(words)
    if not _SHELL.fullmatch(_name(words[at])):
        return False
    options, operand = _shell_options(words, at)
    if _has_flag(options, "c") or {"--version", "--help"}.intersection(options):
        return False
    return _has_flag(options, "s") or words[operand : operand + 1] in ([], ["/dev/stdin"])


def _name(word: str) -> str:
    return word.rpartition("/")[2]


def _shell_options(words: list[str], shell: int) -> tuple[list[str], int]:
    """The shell's options, and the position of the first word that is none."""
    at = shell + 1
    while at < len(words) and words[at].startswith(("-", "+")):
        at += 2 if _SHELL_OPTION_WITH_VALUE.fullmatch(words[at]) else 1
    return words[shell + 1 : at], at


def _has_flag(options: list[str], letter: str) -> bool:
    return any(re.match(rf"-[a-zA-Z]*{letter}", option) for option in options)


def _values_of(option: re.Pattern[str], words: list[str], program: int) -> Iterator[int]:
    for at in range(program + 1, len(words)):
        if option.fullmatch(words[at]):
            yield at + 1
        elif option.match(words[at]) and words[at].startswith("-"):
            yield at
        elif words[at] in ("-m", "--") or words[at].endswith((".py", ".js", ".pl", ".rb")):
            return  # The rest belongs to the module or the script.
