# Splits a task until each part is small, and does the parts one after another in one worktree.
# How deep that goes is known only while it runs, which is why this recipe is Python.

from dataclasses import dataclass
from typing import Annotated

import threadle

ROUNDS = 3
MOST_PARTS = 6


@dataclass
class Split:
    parts: list[str]


@threadle.workflow(name="Split and solve", budget=50)
def split_and_solve(
    flow: threadle.Flow,
    task: Annotated[str, "What is to be done."],
    test: Annotated[str, "The command that must pass after each part."],
    depth: Annotated[int, "How often a part may be split again."] = 2,
) -> str:
    """Split a task until its parts are small, do each, and apply the whole."""

    def solve(part: str, levels_left: int) -> list[str]:
        """Returns the small parts that were done."""
        parts = split(part) if levels_left > 0 else []
        if len(parts) > 1:
            return [done for each in parts for done in solve(each, levels_left - 1)]
        do(part)
        return [part]

    def split(part: str) -> list[str]:
        prompt = (
            f"Look at the code, and judge this task:\n\n{part}\n\nIf one small change does it, "
            f"give no parts. Otherwise give up to {MOST_PARTS} parts, in order. Each must make "
            "sense when it is read alone, and leave the tests passing."
        )
        return tree.agent(prompt, returns=Split, label="split").value.parts

    def do(part: str) -> None:
        prompt = f"Do just this:\n\n{part}\n\nIt belongs to this larger task:\n\n{task}"
        report = ""
        for _ in range(ROUNDS):
            tree.agent(prompt + report, access="edit", label="do")
            if (tests := tree.run(test, check=False)).ok:
                return
            report = f"\n\nAfter the last try, `{test}` fails:\n\n{tests.text[-20_000:]}"
        raise threadle.StepError(f"the tests still fail after {ROUNDS} tries at: {part}")

    with flow.worktree() as tree:
        done = solve(task, depth)
        if tree.changes().is_empty and not flow.is_dry_run:
            raise threadle.StepError("the task was not done: no file was changed")
        while not (review := tree.approve("Apply these changes?")).approved:
            do(review.comment)
        tree.apply()
    return "\n".join(f"- {part}" for part in done)
