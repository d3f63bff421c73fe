"""Programs that are simply run to their end."""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import trio

from threadle.errors import StepError
from threadle.process.confinement import as_confined
from threadle.process.program import Program
from threadle.process.spawning import adopting_orphans, reap, spawn


class Completed(NamedTuple):
    exit_code: int
    stdout: bytes
    stderr: bytes


async def capture(
    argv: Sequence[str],
    *,
    cwd: str,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    timeout: float = 60,
) -> Completed:
    """Run a short program to its end. On a timeout or a cancel, its whole tree is ended."""
    mark = os.urandom(8).hex()
    program = as_confined(Program(argv, cwd, env or {}, inherits_env=env is None))
    # Files, not pipes: a grandchild that keeps a pipe open would hold the reader up.
    with contextlib.ExitStack() as stack:
        given, out, err = (stack.enter_context(tempfile.TemporaryFile()) for _ in range(3))
        given.write(stdin)
        given.seek(0)
        stdio = {"stdin": given, "stdout": out, "stderr": err}
        child = await spawn(program.argv, program.cwd, program.whole_env, (mark,), **stdio)
        try:
            with trio.move_on_after(timeout):
                exit_code = await child.wait()
                out.seek(0)
                err.seek(0)
                return Completed(exit_code, out.read(), err.read())
        finally:
            if child.returncode is None:
                from threadle.process.tree import end_tree, in_session

                await end_tree(mark, in_session(child.pid))
                await reap(child)
    raise StepError(f"{Path(argv[0]).name} did not finish within {timeout:g} s")


async def run_on_terminal(argv: Sequence[str]) -> int:
    """Run a program of the user's, such as an editor. What it leaves running is not ours."""
    with adopting_orphans(False):
        return (await trio.run_process(argv, stdin=None, check=False)).returncode
