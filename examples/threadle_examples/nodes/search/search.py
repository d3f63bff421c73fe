"""Searches the project with `git grep`, which skips what is ignored and needs no repository."""

import os
import subprocess
import sys
from typing import Any


class Search:
    def run(self, text: str, ctx: Any) -> str:
        on = {name for name, value in ctx.params.items() if value.strip().lower() in ("true", "1")}
        patterns = [line.strip() for line in text.splitlines() if line.strip()]
        if not patterns:
            sys.exit("the input is empty, so there is nothing to search for")
        git = ["git", "-C", os.environ["THREADLE_PROJECT_DIR"], "-c", "core.quotePath=false"]
        in_repository = not subprocess.run([*git, "rev-parse"], capture_output=True).returncode
        argv = [
            *(*git, "grep", "--untracked" if in_repository else "--no-index", "--exclude-standard"),
            *("--no-color", "--no-column", "-I", "-n", "-E" if "regex" in on else "-F"),
            *["-i"] * ("ignore-case" in on),
            *(word for pattern in patterns for word in ("-e", pattern)),
            *("--", ctx.params["pathspec"] or "."),
        ]
        grep = subprocess.run(argv, stdout=subprocess.PIPE)
        if grep.returncode not in (0, 1):
            sys.exit(grep.returncode)
        lines = os.fsdecode(grep.stdout).split("\n")[:-1]
        if 0 < (limit := int(ctx.params["limit"])) < len(lines):
            print(f"⚠ limit keeps {limit} of {len(lines)} lines", file=sys.stderr)
        return "\n".join(line.removesuffix("\r") for line in lines[: limit or None])
