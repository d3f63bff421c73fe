"""Turns what a program printed into a value, and a value into a program's stdin."""

from __future__ import annotations

import re

from threadle import BLANK_LINE, ProgramOutput, Step
from threadle.graph.value_types import js_trim
from threadle.graph.values import as_bytes, check_length


class Streams:
    """Holds all that a program prints."""

    def __init__(self) -> None:
        self._stdout, self._stderr = bytearray(), bytearray()

    def take_stdout(self, chunk: bytes) -> None:
        self._take(self._stdout, chunk)

    def take_stderr(self, chunk: bytes) -> None:
        self._take(self._stderr, chunk)

    def texts(self, tree: str | None) -> list[str]:
        """stdout and stderr. Paths in `tree` are made relative: the next step gets another one."""
        texts = [each.decode(errors="surrogateescape") for each in (self._stdout, self._stderr)]
        folder = rf"{re.escape(tree or '')}(?![\w-])"
        return [re.sub(folder, ".", text) for text in texts] if tree else texts

    def _take(self, stream: bytearray, chunk: bytes) -> None:
        stream += chunk
        check_length(len(self._stdout) + len(self._stderr))


def result(
    stdout: str, stderr: str, prompt_chars: int, note: str = ""
) -> tuple[str, tuple[ProgramOutput, ...]]:
    """The text for the wire, and what describes it.

    One stream follows the other: the order in which two pipes are read differs from run to run.
    """
    whole = stdout + "\n" * bool(stdout and stderr and not stdout.endswith("\n")) + stderr
    line_end = next(end for end in ("\r\n", "\n", "") if whole.endswith(end))
    if not (stdout and stderr):
        printed = [ProgramOutput.of(whole, prompt_chars, note, line_end)]
    else:
        rooms = _shares(stdout, stderr, prompt_chars)
        printed = [
            ProgramOutput.of(whole, len(whole), note, line_end),
            *map(ProgramOutput.of, (stdout, stderr), rooms),
        ]
    return whole.removesuffix(line_end), tuple(printed)


def brief(stdout: str, stderr: str, room: int) -> str:
    """A short form of the output, for the log, a gate and an error."""
    excerpts = map(ProgramOutput.excerpt, (stdout, stderr), _shares(stdout, stderr, room))
    return "\n".join(filter(None, (excerpt.rstrip("\r\n") for excerpt in excerpts)))


def stdin_of(step: Step, stdin: bool | str) -> bytes:
    """Another program's output gets its last line ending back, as through a pipe."""
    if isinstance(stdin, str):
        text, printed = step.fill(stdin), step.key.given.printed if step.key.given else ()
        ends = (each for each in printed if each.describes(js_trim(text)[-each.length :]))
        is_last = stdin.endswith("}}")
        return as_bytes(text + next((each.line_end for each in ends if is_last), ""))
    if not stdin:
        return b""
    last = js_trim(step.texts[-1]) if step.texts else ""
    outputs = (output for each in step.inputs for output in each.value.printed)
    line_end = next((output.line_end for output in outputs if output.describes(last)), "")
    return as_bytes(BLANK_LINE.join(step.texts) + line_end)


def _shares(stdout: str, stderr: str, room: int) -> tuple[int, int]:
    """Each has half of the room, and what the other leaves of its half."""
    for_stdout = max(room // 2, room - len(stderr))
    return for_stdout, room - min(for_stdout, len(stdout))
