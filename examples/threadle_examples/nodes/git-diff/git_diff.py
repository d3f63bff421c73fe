"""The project's changes. New files count, since agents seldom stage theirs."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any

DIFF = ("diff", "--no-color", "--no-ext-diff", "--src-prefix=a/", "--dst-prefix=b/")


class GitDiff:
    def run(self, text: str, ctx: Any) -> str:
        params = ctx.params
        self.directory = Path(os.environ["THREADLE_PROJECT_DIR"], Path(params["dir"]).expanduser())
        self.git("rev-parse", "--git-dir")
        base, staged = params["base"] or "HEAD", params["staged"].strip().lower() in ("true", "1")
        if base == "HEAD" and not self.git("rev-parse", "--quiet", "--verify", base, fine=1):
            base = self.git("hash-object", "-t", "tree", os.devnull).strip()  # No commit yet.
        paths = ["--", params["pathspec"] or "."]
        diff = self.git(*DIFF, *["--cached"] * staged, "--end-of-options", base, *paths)
        if not staged and ".." not in base:
            untracked = self.git("ls-files", "-z", "--others", "--exclude-standard", *paths)
            for name in untracked.split("\0")[:-1]:
                if not name.endswith("/"):  # A repository inside this one.
                    diff += self.git(*DIFF, "--no-index", "--", os.devnull, name, fine=1)
        # One line ending is taken off a result, and `git apply` needs the diff's own.
        return diff and diff + "\n"

    def git(self, *words: str, fine: int = 0) -> str:
        done = subprocess.run(
            ["git", "-c", "core.quotePath=false", "-C", self.directory, *words], capture_output=True
        )
        if done.returncode not in (0, fine):
            sys.exit(done.stderr.decode(errors="replace").strip())
        return os.fsdecode(done.stdout)
