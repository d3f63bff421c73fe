"""Applies states as commits on a branch."""

from __future__ import annotations

import json
from collections.abc import Collection
from typing import Any, NamedTuple

from threadle import Refused, Step, StepError
from threadle.graph.templates import filled
from threadle_git import signing
from threadle_git.changes import Changes
from threadle_git.commits import replay
from threadle_git.git import Git
from threadle_git.ledger import Ledger
from threadle_git.merging import Target, merged
from threadle_git.position import last_commit
from threadle_git.repository import Repository
from threadle_git.submodules import refuse_in_a_commit


class BranchUpdate(NamedTuple):
    branch: str
    message: str
    task: str = ""
    """What the changes were to do. Each task must bring a commit."""
    append: bool = False
    squash: bool = False


class NothingChanged(Exception):
    pass


async def apply_to_branch(
    repository: Repository,
    ledger: Ledger,
    states: list[Changes],
    update: BranchUpdate,
    skipped: Collection[str],
) -> tuple[str, str]:
    """Returns the tree before, and after."""
    git, branch, ref = repository.git, update.branch, f"refs/heads/{update.branch}"
    await refuse_in_a_commit(repository, states)
    async with repository.lock():
        tip = await repository.commit_of(ref)
        records = ledger.read("commits") or []
        ours = [
            made
            for made in records
            if tip and made["branch"] == branch and await repository.leads_to(made["commit"], tip)
        ]
        if tip and not (ours or update.append):
            raise StepError(taken(branch), retry=False)
        parent = await _parent(repository, ledger, states, branch, tip)
        before = await _tree_of(repository, parent)
        what = f'the branch "{branch}"' if tip else "your last commit"
        what += " (a branch gets none of your uncommitted work, so commit what they build on)"
        onto, applied = before, _states_of(ours)
        if parent and any([await repository.leads_to(parent, c) for s in states for c in s.merged]):
            # A merge has brought in all that the branch has, so the files are right as they are.
            own, applied = last_own_commit(ledger, states[0])
            onto = await _tree_of(repository, own)
        after = await merged(repository, Target(onto, what, True), states, applied, skipped)
        merges = await still_to_merge(repository, states, parent)
        if after == before and not merges:
            if update.task and all(made.get("task", update.task) != update.task for made in ours):
                raise NothingChanged
            return before, after
        if await repository.checkout_of(branch):
            raise StepError(
                f'the branch "{branch}" is checked out, and its files would fall behind. Switch '
                "to another, or name another.",
                retry=False,
            )
        await repository.store.copy_out(after, before)
        commit, tree = parent, before
        known = {each.content for state in applied for each in state.commits}
        for state in () if update.squash or merges else states:
            if new := [each for each in state.commits if each.content not in known]:
                commit, tree = await replay(repository, state, new, commit, tree, after)
        if tree != after or merges:
            parents = [*filter(None, [commit]), *merges]
            commit = await signing.commit(repository, after, parents, update.message)
        assert commit is not None
        # Noted first: after a crash, a branch that has this commit is known to be ours.
        made = {"branch": branch, "commit": commit, "task": update.task}
        ledger.write("commits", [*records, made | {"states": [s.to_json() for s in states]}])
        await git("update-ref", "-m", f"threadle {ledger.job_id}", ref, commit, tip or "")
    return before, after


def last_own_commit(ledger: Ledger, state: Changes) -> tuple[str, list[Changes]]:
    """The last commit that the state grew from, and the states that the job has put into it."""
    for made in reversed(ledger.read("commits") or []):
        applied = _states_of([made])
        if all(each.start == state.start and state.contains(each) for each in applied):
            return made["commit"], applied
    return state.start, []


async def still_to_merge(
    repository: Repository, states: list[Changes], tip: str | None
) -> list[str]:
    """The commits that were merged into the states' files, and that `tip` does not hold."""
    commits = dict.fromkeys(commit for state in states for commit in state.merged)
    return [each for each in commits if not (tip and await repository.leads_to(each, tip))]


def _states_of(records: list[dict[str, Any]]) -> list[Changes]:
    return [Changes.from_json(state) for made in records for state in made["states"]]


async def _tree_of(repository: Repository, commit: str | None) -> str:
    if commit:
        return await repository.git("rev-parse", f"{commit}^{{tree}}")
    return await repository.empty_tree()


async def _parent(
    repository: Repository, ledger: Ledger, states: list[Changes], branch: str, tip: str | None
) -> str | None:
    if not (start := next((state.start for state in states if state.start), None)):
        return tip or await last_commit(repository, ledger, states)
    if not tip or await repository.leads_to(tip, start):
        return start
    if await repository.leads_to(start, tip):
        return tip
    raise StepError(
        f'the branch "{branch}" has diverged from {start[:12]}, on which the work began. Name '
        "another branch, or delete that one.",
        retry=False,
    )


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
