"""Reads what the user types, without holding up the run."""

from __future__ import annotations

import contextlib
import os
import shlex
import sys
import tempfile
import termios
from pathlib import Path

import trio

from threadle.cli.output import Output
from threadle.errors import ThreadleError
from threadle.process.short import run_on_terminal

_PASTE_S = 0.05


async def read_line(unless: trio.Event | None = None) -> str | None:
    """The next line, in lower case. None at the end of input, or once `unless` is set."""
    typed = await _read(unless)
    return None if typed is None else typed.decode(errors="replace").strip().lower()


async def read_message() -> str | None:
    """A line as it was typed, with those that were pasted along with it."""
    if (typed := await _read(None)) is None:
        return None
    with trio.move_on_after(_PASTE_S):
        while more := await _read(None):
            typed += more
    return typed.decode(errors="replace").strip()


async def _read(unless: trio.Event | None) -> bytes | None:
    while unless is None or not unless.is_set():
        with trio.move_on_after(0.1):
            await trio.lowlevel.wait_readable(sys.stdin)
            with contextlib.suppress(OSError):
                if typed := os.read(sys.stdin.fileno(), 4096):
                    return typed
            break
    return None


async def ask_to_run(screen: Output, why: str, manifest: list[str], stop: trio.Event) -> bool:
    screen.line(f"This workflow needs your word: {why}. It would execute:", "bold")
    for line in manifest:
        screen.line(f"  {line}")
    screen.write("Run it? [y/N] ")
    if (typed := await read_line(unless=stop)) is None:
        screen.line()
    return typed in ("y", "yes")


def discard_typing() -> None:
    """Drop pending input, so that what was typed before a question was shown does not become its
    answer."""
    with contextlib.suppress(termios.error):
        termios.tcflush(sys.stdin, termios.TCIFLUSH)


async def edit(text: str) -> str:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    with tempfile.TemporaryDirectory(prefix="threadle-") as folder:
        draft = Path(folder, "gate.md")
        draft.write_text(text + "\n", encoding="utf-8", errors="replace")
        try:
            if code := await run_on_terminal([*shlex.split(editor), str(draft)]):
                raise ThreadleError(f"{editor} exited {code}, so the text is unchanged")
            return draft.read_text(encoding="utf-8-sig").removesuffix("\n")
        except (OSError, ValueError) as error:
            why = getattr(error, "strerror", error)
            raise ThreadleError(f"cannot edit with {editor}: {why}. Set $EDITOR.") from None
