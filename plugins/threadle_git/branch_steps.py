"""One step of a `checkout` or a `merge` node."""

from __future__ import annotations

from pathlib import Path

from threadle import Refused, Step, StepError, Value
from threadle.sdk.patches import base_of
from threadle_git.changes import KEY, Changes
from threadle_git.conversion import as_checked_out
from threadle_git.git import listed
from threadle_git.handed import the_one_handed
from threadle_git.ledger import Ledger
from threadle_git.merging import Target, merge_commits, merged
from threadle_git.repository import NOBODY, Repository
from threadle_git.starting import commit_named, state_at
from threadle_git.submodules import nested_among
from threadle_git.to_branch import last_own_commit, still_to_merge
from threadle_git.worktree_manager import WorktreeManager


async def check_out(ref: str, step: Step) -> Value:
    repository = await Repository.around(Path(step.options.directory))
    commit = _commit(repository, ref)
    return await _result(step, commit, await state_at(repository, commit))


async def merge(refs: list[str], step: Step) -> Value:
    repository = await Repository.around(Path(step.options.directory))
    state = the_one_handed(step)
    if state is None and (base := base_of(step.options)):
        state = await state_at(repository, base)
    if not (state and state.start):
        raise StepError(
            "it merges only into work that began at a commit. Put `checkout: HEAD` above the "
            "steps that edit (in a terminal: or run with --base).",
            retry=False,
        )
    ledger, conflicts = Ledger(step.app, step.job_id), []
    for ref in refs:
        state, paths = await _with_commit(repository, ledger, state, _commit(repository, ref))
        step.log(
            f"⎇ {step.title}: {ref} " + (f"conflicts in {listed(paths)}" if paths else "is in")
        )
        conflicts += paths
    return await _result(step, "\n".join(dict.fromkeys(conflicts)), state)


def _commit(repository: Repository, ref: str) -> str:
    try:
        return commit_named(repository.root, ref)
    except Refused as refusal:
        raise StepError(str(refusal), retry=False) from None


async def _result(step: Step, text: str, state: Changes) -> Value:
    step.reusable = "no"
    state = state._replace(by=step.key.identity)
    await WorktreeManager.of(step).adopt(step, state)
    return Value(text, attachments={KEY: state.to_json()})


async def _with_commit(
    repository: Repository, ledger: Ledger, state: Changes, commit: str
) -> tuple[Changes, list[str]]:
    """The state with the commit merged in, and the files that have conflicts."""
    parent, applied = last_own_commit(ledger, state)
    parents = [parent, *await still_to_merge(repository, [state], parent)]
    if any([await repository.leads_to(commit, each) for each in parents]):
        return state, []
    before = await repository.git("rev-parse", f"{parent}^{{tree}}")
    tree = await merged(repository, Target(before, "its own commit", True), [state], applied)
    lineage = [word for each in parents for word in ("-p", each)]
    ours = await repository.store.git.with_env(**NOBODY)(
        "commit-tree", "-m", "ours", *lineage, tree
    )
    result = await merge_commits(repository.converting_git, [ours, commit])
    changed = await repository.changed_files(tree, result.tree)
    if nested := await nested_among(repository, changed):
        raise StepError(
            f"the merge would move {listed(nested)}: a submodule, whose commit a worktree cannot "
            "change. Merge it yourself.",
            retry=False,
        )
    files = await as_checked_out(repository, {file.path: file.new for file in changed})
    state = state.moved_to(await repository.with_entries(state.tree, files))
    return state._replace(merged=(*state.merged, commit)), result.conflicts
