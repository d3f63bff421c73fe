import contextlib
import sys
from urllib.parse import quote

import trio

from threadle import JSON, Command, argument, flag
from threadle.cli.command import JOB_HELP, PORT
from threadle.sdk.diff_view import show_patch
from threadle_git.routes import WhichNode, job_diff


class Diff(Command):
    words = (
        argument("job", JOB_HELP),
        argument("node", "Only what this node made or passed on.", optional=True),
        flag("stat", "List the files, without the patch."),
        JSON,
        PORT,
    )
    details = (
        "To take a patch yourself, in the repository's root:\nthreadle diff JOB NODE | git apply"
    )

    def handle(self) -> None:
        job, node = self.job_id(self.argument("job")), self.argument("node")
        if self.names_a_server:
            query = {"node": node} if node else {}
            diffs = self.server().call(f"GET /api/jobs/{quote(job, safe='')}/diff", **query)
        else:
            found = trio.run(job_diff, self.app, job, WhichNode(node))
            diffs = [vars(each) for each in found]
        if self.option("json"):
            self.out.json(diffs)
            return
        if not diffs:
            self.err.line(f"(no changes in a worktree{f' at {node}' if node else ''})")
        for diff in diffs:
            status = "" if diff["status"] == "done" else f" ({diff['status']})"
            self.out.line(f"# {diff['place']}{status}", "bold")
            if self.option("stat"):
                self.out.line(diff["stat"])
            elif self.out.is_terminal:
                show_patch(self.out, diff["patch"])
            else:
                with (
                    contextlib.suppress(BrokenPipeError),
                    open(sys.stdout.fileno(), "wb", closefd=False) as raw,
                ):
                    raw.write(diff["patch"].encode(errors="surrogateescape"))
