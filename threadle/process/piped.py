"""A supervised program whose output is handed on as it comes."""

from __future__ import annotations

import contextlib
import os
import signal
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import trio

from threadle.errors import StepError
from threadle.process.file_backed import FileBackedProcess, Terms
from threadle.process.program import Outcome, Program, Sink, Sinks
from threadle.process.spawning import MARK

_POLL_S = 0.05
_CHUNK_BYTES = 1 << 16


async def run_piped(
    argv: Sequence[str],
    *,
    cwd: str,
    env: Mapping[str, str],
    stdin: bytes,
    owner: str,
    stdout: Sink,
    stderr: Sink,
    result: Sink | None = None,
) -> int:
    """Run a program, handing its output to the sinks as it comes, and return its exit code.

    With `result` it gets a third pipe, whose descriptor is in `$THREADLE_RESULT_FD`. On a cancel,
    if a sink raises or if this process dies, its whole tree is ended. What it leaves running on a
    normal exit is ended with `owner`, a job's id.
    """
    program = Program(argv, cwd, env, stdin, inherits_env=False)
    return (await run_program(program, Sinks(stdout, stderr, result), owner)).code


async def run_program(program: Program, sinks: Sinks, owner: str) -> Outcome:
    """Run a program as `run_piped`: nobody can attach to the program later."""
    with tempfile.TemporaryDirectory(prefix="threadle-", ignore_cleanup_errors=True) as folder:
        process = FileBackedProcess(Path(folder))
        return await run_or_attach(process, program, sinks, owner, temporary=True)


async def run_or_attach(
    process: FileBackedProcess,
    program: Program,
    sinks: Sinks,
    owner: str,
    *,
    temporary: bool = False,
) -> Outcome:
    """A program that the folder already holds is read from its start, and not started again."""
    wanted = {name: sink for name, sink in sinks._asdict().items() if sink}
    env = {**program.env, **{name: "1" for name in os.environ if name.startswith(MARK)}}
    if sinks.result:
        env["THREADLE_RESULT_FD"] = "3"
    await trio.lowlevel.checkpoint_if_cancelled()
    try:
        if process.started:
            process.heartbeat(Terms(program.timeout_s))
        else:
            await process.start(
                program._replace(env=env),
                owner,
                piped=True,
                with_result=bool(sinks.result),
                temporary=temporary,
            )
        await _follow(process, wanted)
    except BaseException:
        await process.end()
        raise
    if (outcome := process.outcome) is None:
        # Its supervisor was killed, and with that went the program's pipes.
        await process.end()
        return Outcome(-signal.SIGKILL, 0, "stopped", "")
    if outcome.cause == "error":
        raise StepError(outcome.message, retry=False)
    return outcome


async def _follow(process: FileBackedProcess, sinks: Mapping[str, Sink]) -> None:
    with contextlib.ExitStack() as stack:
        files = {name: stack.enter_context((process.folder / name).open("rb")) for name in sinks}
        has_ended = has_more = False
        while has_more or not has_ended:
            if has_more:
                await trio.lowlevel.checkpoint()
            else:
                has_ended = await process.ended(within=_POLL_S)
            has_more = False
            for name, file in files.items():
                if chunk := file.read(_CHUNK_BYTES):
                    sinks[name](chunk)
                    has_more |= len(chunk) == _CHUNK_BYTES
