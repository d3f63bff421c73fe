"""Picks the command, runs it, and turns its failure into a message and an exit code.

cleo parses each command's flags. Its `Application` is not used, because that reserves `-q`, `-n`
and `-v` and exits 1 on a usage error.
"""

from __future__ import annotations

import io
import sys

import threadle
from threadle.app import App
from threadle.cli.command import load_command
from threadle.cli.output import Output
from threadle.errors import ThreadleError, UsageError

_SHARED_VALUE_FLAGS = ("--dir", "--port")
_INTERRUPTED = 130


def dispatch(argv: list[str]) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    flags = argv[: argv.index("--")] if "--" in argv else argv
    try:
        try:
            return _run(argv, flags)
        except (MemoryError, ExceptionGroup) as error:
            if isinstance(error, ExceptionGroup) and not error.subgroup(MemoryError):
                raise
            raise ThreadleError("out of memory. Use a smaller input.") from None
    except (ThreadleError, OSError) as error:
        message = str(error)
        if isinstance(error, OSError) and error.strerror:
            message = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
        Output(sys.stderr).line(f"✗ {message}", "red")
        if "--json" in flags:
            Output(sys.stdout).json({"status": "refused", "error": message})
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        return _INTERRUPTED


def _run(argv: list[str], flags: list[str]) -> int:
    if "--version" in flags or "-V" in flags:
        Output(sys.stdout).line(f"threadle {threadle.__version__}")
        return 0
    name, rest = _split(argv)
    if "--help" in flags or "-h" in flags:
        name, rest = "help", [name] if name else []
    elif name is None and "--list-templates" in rest:
        name, rest = "templates", [word for word in rest if word != "--list-templates"]
    return load_command(App(), name or "serve").execute_with(rest)


def _split(argv: list[str]) -> tuple[str | None, list[str]]:
    """The command's name, which flags may come before, and the other words."""
    for index, word in enumerate(argv):
        if not word.startswith("-") and not (index and argv[index - 1] in _SHARED_VALUE_FLAGS):
            return word, argv[:index] + argv[index + 1 :]
    return None, argv
