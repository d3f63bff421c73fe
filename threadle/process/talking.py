"""A program that is talked to over its pipes, for as long as we need it."""

from __future__ import annotations

import contextlib
import os
import subprocess
from collections.abc import AsyncIterator, Mapping, Sequence

import trio

from threadle.process.spawning import MARK, TERMINATION, reap, spawn
from threadle.process.tree import end_tree, in_session

_GRACE_S = 1.0

# Its input ends only when we die. A program that hangs would not notice the end of its own.
_GUARD = """
read -r group || exit
read -r never
kill -s TERM -- "-$group" && sleep 2 && kill -s KILL -- "-$group"
"""


@contextlib.asynccontextmanager
async def talking_to(
    argv: Sequence[str], *, cwd: str, env: Mapping[str, str], owner: str | None
) -> AsyncIterator[trio.Process]:
    """Yields the program with three pipes. `owner` is a job's id, if there is a job.

    On leaving, its input is closed, and a moment later its whole tree is ended. If this process
    crashes instead, a guard ends the program's process group.
    """
    mark = os.urandom(8).hex()
    marks = (owner, f"{owner}-piped", mark) if owner else (mark,)
    env = {**env, **{name: "1" for name in os.environ if name.startswith(MARK)}}
    pipe, null = subprocess.PIPE, subprocess.DEVNULL
    guard = child = None
    try:
        with trio.CancelScope(shield=True):
            script, path = ["/bin/sh", "-c", _GUARD], {"PATH": os.defpath}
            guard = await spawn(script, "/", path, (), stdin=pipe, stdout=null, stderr=null)
            child = await spawn(argv, cwd, env, marks, stdin=pipe, stdout=pipe, stderr=pipe)
            assert guard.stdin is not None
            await guard.stdin.send_all(b"%d\n" % child.pid)
        assert child is not None
        yield child
    finally:
        with trio.CancelScope(shield=True):
            if child:
                await _close(child.stdin)
                with trio.move_on_after(_GRACE_S):
                    await child.wait()
                await end_tree(mark, in_session(child.pid), TERMINATION)
                await reap(child)
                await _close(child.stdout, child.stderr)
            if guard:
                guard.kill()
                await reap(guard)
                await _close(guard.stdin)


async def _close(*pipes: trio.abc.AsyncResource | None) -> None:
    for pipe in filter(None, pipes):
        await pipe.aclose()
