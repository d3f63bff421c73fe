"""One step of an `apply-patch` node."""

from __future__ import annotations

from pathlib import Path

from threadle import NotFound, Step, StepError, ThreadleError, Value
from threadle.engine.item_scope import ITEM_SCOPE
from threadle_git.apply_config import ApplyConfig
from threadle_git.changes import KEY, Changes
from threadle_git.diffs import summary
from threadle_git.git import listed
from threadle_git.handed import all_handed
from threadle_git.ledger import Ledger
from threadle_git.merging import joined, refuse_conflict_markers
from threadle_git.reports import REPORT
from threadle_git.repository import Repository
from threadle_git.to_branch import BranchUpdate, NothingChanged, apply_to_branch, check_branch_name
from threadle_git.to_files import apply_to_files
from threadle_git.worktree_manager import WorktreeManager

_REWORD = "Reword the task, and run it again."


async def apply_patch(config: ApplyConfig, step: Step) -> Value:
    step.reusable = "no"
    states, task = all_handed(step), step.fill(config.task or "").strip()
    task = "" if task == config.except_task else task
    # A step has been checked for one before the run. Here, all that would edit was skipped.
    is_step = step.node.flow is not None and not step.has_wires
    if not (states or is_step) and any(each.value.items != () for each in step.inputs):
        raise StepError(
            'no worktree reaches it. Set "isolation": "worktree" in the data of the agent whose '
            "changes it is to apply.",
            retry=False,
        )
    if all(s.tree == s.base and not (s.copies or s.merged) for s in states):
        _refuse_no_changes(config, step, task, has_worktree=bool(states))
    branch = config.branch_of(step.fill, step.job_id)
    if config.branch and not branch and step.node.flow is not None:
        raise StepError("its branch is empty once it is filled in. Name one.", retry=False)
    ledger = Ledger(step.app, step.job_id)
    skipped = await _skipped_files(config, step, states, branch)
    repository = await Repository.around(Path(step.options.directory))
    copies = await _wanted_copies(config, step, repository, states)
    async with step.slot():
        try:
            for state in states:
                await refuse_conflict_markers(repository, state)
            if branch:
                check_branch_name(repository.git, branch)
                if config.keep_worktree and states[1:]:
                    states = [await joined(repository, states)]
                    await WorktreeManager.of(step).adopt(
                        step, states[0]._replace(by=step.key.identity)
                    )
                message = step.fill(config.message or "").strip() or step.run.plan.graph.name
                update = BranchUpdate(branch, message, task, config.append, config.squash)
                before, after = await apply_to_branch(repository, ledger, states, update, skipped)
                if copies:
                    await apply_to_files(repository, ledger, copies, step.app.home)
            else:
                before, after = await apply_to_files(
                    repository, ledger, states + copies, step.app.home, skipped
                )
        except NothingChanged:
            raise _not_done(step, _REWORD) from None
        except NotFound as error:
            raise StepError(str(error), retry=False) from None
        except ThreadleError as error:
            kept = f"The work is kept: see `threadle diff {step.job_id}`, mend this, and resume."
            raise StepError(f"{error} {kept}", retry=False) from None
    where = f'the branch "{branch}"' if branch else "the project"
    text = f"No changes to apply to {where}."
    if before != after:
        text = f"Applied to {where}:\n{await summary(repository, before, after)}"
    step.log(f"{'±' if before != after else '⎇'} {step.title}: {text}")
    # Without a worktree, what follows works in the project again.
    others = {key: each for key, each in step.attachments.items() if key not in (KEY, REPORT)}
    if branch and config.keep_worktree and states:
        others[KEY] = states[0].to_json()
    return Value(text, attachments=others)


def _refuse_no_changes(config: ApplyConfig, step: Step, task: str, *, has_worktree: bool) -> None:
    if task:
        raise _not_done(step, _REWORD)
    if config.task is None and has_worktree and _follows_an_editing_agent(step):
        raise _not_done(step, 'If that may well be, write apply: {task: ""}, and resume.')


def _not_done(step: Step, fix: str) -> StepError:
    said = f"`threadle logs {step.job_id}` shows what the agent said"
    return StepError(f"the task was not done: no file was changed. {said}. {fix}", retry=False)


def _follows_an_editing_agent(step: Step) -> bool:
    if step.node.flow is None:
        return False
    index, nodes = step.planned.script.index, step.run.nodes
    editors = (n for n in step.run.plan.nodes if n.agent and n.may_edit and n.script.index < index)
    item = ITEM_SCOPE.get()
    states = nodes.states | (item.states if item else {})
    return any(states[each.id].status == "success" for each in editors)


async def _skipped_files(
    config: ApplyConfig, step: Step, states: list[Changes], branch: str
) -> set[str]:
    """The new source files that git ignores, unless the user wants them."""
    ignored = sorted({path for state in states for path in state.ignored})
    is_wanted = config.ignored_files == "apply"
    if ignored and config.ignored_files == "ask":
        take = "commit them too" if branch else "apply them too"
        choices = {
            take: "You get all that was tested.",
            "leave them out": "You get the other changes, which may not work without them.",
        }
        question = f"Git ignores new files that look like source: {listed(ignored, 100)}."
        is_wanted = await step.choose(question, choices, ignored) == take
    return set() if is_wanted else set(ignored)


async def _wanted_copies(
    config: ApplyConfig, step: Step, repository: Repository, states: list[Changes]
) -> list[Changes]:
    """The edits to files from `worktreeFiles`, as states that hold no other files."""
    pairs = dict.fromkeys((s.copies[0], s.copies[-1]) for s in states if s.copies)
    if not pairs or config.ignored_files == "skip":
        return []
    named = []
    for before, after in pairs:
        names = tuple(file.path for file in await repository.changed_files(before, after))
        named.append(Changes("", before, after, staged=before, ignored=names))
    if config.ignored_files == "ask":
        paths = sorted({path for each in named for path in each.ignored})
        choices = {
            "change yours too": "The edits are merged into your files, and are never committed.",
            "leave yours alone": "You get the other changes, which may not work without them.",
        }
        question = f"The work changed ignored files from worktreeFiles: {listed(paths, 100)}."
        if await step.choose(question, choices, paths) != "change yours too":
            return []
    return named
