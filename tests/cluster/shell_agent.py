"""A plugin for the tests' workers: an agent that runs its prompt with sh, and costs a cent."""

import os
from pathlib import Path

import threadle


class ShellAgent(threadle.Provider):
    id = "shell"
    rank = 1
    reports_dollars = True

    def missing(self):
        return None if "MACHINE" in os.environ else "it is only on workers."

    async def call(self, request, emit):
        # Like Claude Code's, its sessions are in its home, and belong to one directory.
        session = request.session or os.urandom(4).hex()
        kept = Path.home() / f"session-{session}"
        if request.session and not (kept.exists() and kept.read_text() == request.directory):
            raise threadle.UnknownSession(f"no session {session} here")
        kept.write_text(request.directory)
        emit(threadle.SessionKnown(session))

        def spend(usd):
            emit(threadle.Spent((threadle.Usage("shell", input=1, usd=float(usd)),)))

        def hear(chunk):
            for line in chunk.decode().splitlines():
                if line.startswith("$"):
                    spend(line[1:])
                else:
                    emit(threadle.ToolCalled("sh", line))

        spend(0.01)
        answer = bytearray()
        code = await threadle.run_piped(
            ["sh", "-c", request.prompt.rpartition("#!")[2].partition("\n")[0]],
            cwd=request.directory,
            env={
                **os.environ,
                **request.env,
                "SESSION": session,
                "SETTINGS": repr(dict(request.settings)),
            },
            stdin=b"",
            owner=request.job_id,
            stdout=answer.extend,
            stderr=hear,
        )
        if code:
            raise threadle.StepError(f"sh exited {code}")
        return answer.decode().strip() or "done"


@threadle.hookimpl
def threadle_providers():
    return [ShellAgent()]
