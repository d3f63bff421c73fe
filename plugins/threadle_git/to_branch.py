"""Applies states as a commit on a branch that the job makes."""

from __future__ import annotations

import json
from collections.abc import Collection

from threadle import Refused, Step, StepError
from threadle.graph.templates import filled
from threadle_git import signing
from threadle_git.changes import Changes
from threadle_git.git import Git
from threadle_git.ledger import Ledger
from threadle_git.merging import Target, merged
from threadle_git.position import last_commit
from threadle_git.repository import Repository
from threadle_git.submodules import refuse_in_a_commit


async def apply_to_branch(
    repository: Repository,
    ledger: Ledger,
    states: list[Changes],
    branch: str,
    message: str,
    skipped: Collection[str],
) -> tuple[str, str]:
    """Returns the tree before, and after. If they are equal, no commit has been made."""
    git, ref = repository.git, f"refs/heads/{branch}"
    await refuse_in_a_commit(repository, states)
    async with repository.lock():
        tip = await repository.commit_of(ref)
        commits = ledger.read("commits") or []
        ours = [
            made
            for made in commits
            if tip and made["branch"] == branch and await repository.leads_to(made["commit"], tip)
        ]
        if tip and not ours:
            raise StepError(taken(branch), retry=False)
        applied = [Changes.from_json(state) for made in ours for state in made["states"]]
        parent = tip or await last_commit(repository, ledger, states)
        before = await (
            git("rev-parse", f"{parent}^{{tree}}") if parent else repository.empty_tree()
        )
        what = f'the branch "{branch}"' if tip else "your last commit"
        what += " (a branch gets none of your uncommitted work, so commit what they build on)"
        after = await merged(repository, Target(before, what, True), states, applied, skipped)
        if after == before:
            return before, after
        if f"branch {ref}" in (await git("worktree", "list", "--porcelain", "-z")).split("\0"):
            raise StepError(
                f'the branch "{branch}" is checked out, and its files would fall behind. Switch '
                "to another, or name another.",
                retry=False,
            )
        await repository.store.copy_out(after, before)
        commit = await signing.commit(repository, after, parent, message)
        # Noted first: after a crash, a branch that has this commit is known to be ours.
        made = {"branch": branch, "commit": commit, "states": [each.to_json() for each in states]}
        ledger.write("commits", [*commits, made])
        await git("update-ref", "-m", f"threadle {ledger.job_id}", ref, commit, tip or "")
    return before, after


def commits_named(step: Step) -> str:
    """The job's newest commit on each of its branches that the step's settings name."""
    commits = Ledger(step.app, step.job_id).read("commits") or []
    tips = {made["branch"]: made["commit"] for made in commits}
    if not tips:
        return ""
    keys = step.planned.type.templates
    data = [
        filled(each, step.fill) if key in keys else each for key, each in step.node.data.items()
    ]
    text = json.dumps(data, ensure_ascii=False)
    return "".join(commit for branch, commit in tips.items() if branch in text)


def check_branch_name(git: Git, branch: str, shown: str | None = None) -> None:
    is_valid = (
        branch.isprintable() and git.at_once("check-ref-format", f"refs/heads/{branch}") is not None
    )
    if branch.startswith("-") or branch == "HEAD" or not is_valid:
        raise Refused(f'git allows no branch named "{(shown or branch)[:200]}". Choose another.')


def taken(branch: str) -> str:
    return (
        f'the branch "{branch}" exists, and this job did not make it. Name another branch, or '
        "delete that one."
    )
