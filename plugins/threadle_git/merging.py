"""Merges states into a tree, among git's objects only: no file is touched."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import NamedTuple

from threadle import StepError
from threadle_git.changes import Changes
from threadle_git.conversion import as_checked_out, as_committed
from threadle_git.git import SUBMODULE_MODE, Entry, Git, listed
from threadle_git.repository import NOBODY, Repository


class Target(NamedTuple):
    tree: str
    name: str
    """The target's name, for the error about a conflict."""
    is_commit: bool = False
    """The target holds files as git commits them, and not as they are on disk."""


class Merge(NamedTuple):
    tree: str
    conflicts: list[str]


async def merged(
    repository: Repository,
    target: Target,
    states: list[Changes],
    applied: list[Changes],
    skipped: Collection[str] = (),
) -> str:
    """The target with the changes of `states`, less those of `applied` and the `skipped` files."""
    done, tree, what = list(applied), target.tree, target.name
    for number, state in enumerate(states, 1):
        base = state.parts_from(done)
        if not state.tree.startswith(base):
            base, theirs = await _in_form_of(target, repository, state, base, skipped)
            merge = await _merge(repository, base, tree, theirs)
            if merge.conflicts and not target.is_commit:
                merge = await _merge_as_committed(repository, (base, tree, theirs), merge)
            tree, conflicts = merge
            if conflicts:
                which = "the changes"
                if len(states) > 1:
                    which = f"the changes of tree {number} of {len(states)}"
                    what += " or with an earlier tree" * (number > 1)
                raise conflict(f"{which} conflict with {what}", conflicts)
        done.append(state)
    return tree


async def joined(repository: Repository, states: list[Changes]) -> Changes:
    """One state with the changes of all."""
    first, *others = states
    tree = await merged(repository, Target(first.tree, "another worktree's"), others, [first])
    return first.moved_to(tree)._replace(
        merged=tuple(dict.fromkeys(commit for state in states for commit in state.merged)),
        ignored=tuple(sorted({path for state in states for path in state.ignored})),
        private=tuple(sorted({path for state in states for path in state.private})),
    )


async def refuse_conflict_markers(repository: Repository, state: Changes) -> None:
    """Those that a `merge` step has left name commits, unlike any that a project's files hold."""
    if state.merged:
        search = ("grep", "-lzE", "^(<{7}|>{7}) [0-9a-f]{40}", state.tree, "--", ":/")
        if found := (await repository.store.git.ask(*search))[1]:
            paths = [name.partition(":")[2] for name in found.split("\0")[:-1]]
            raise conflict("a merge's conflicts are not resolved", paths)


def conflict(what: str, paths: list[str]) -> StepError:
    return StepError(f"{what}: {listed(paths)}. Nothing was changed.", retry=False)


async def _in_form_of(
    target: Target, repository: Repository, state: Changes, base: str, skipped: Collection[str]
) -> tuple[str, str]:
    """The trees before and after the state's changes."""
    changed = await repository.changed_files(base, state.tree)
    old = {file.path: file.old for file in changed}
    new = {file.path: file.old if file.path in skipped else file.new for file in changed}
    if target.is_commit and state.staged:
        before = await as_committed(repository, state.staged, base, old)
        return before, await as_committed(repository, before, state.tree, _differing(new, old))
    if not (target.is_commit or state.staged):
        old, new = [await as_checked_out(repository, files) for files in (old, new)]
        base = await repository.with_entries(base, old)
    elif not skipped:
        return base, state.tree
    return base, await repository.with_entries(base, new)


def _differing(files: dict[str, Entry], others: dict[str, Entry]) -> dict[str, Entry]:
    return {path: entry for path, entry in files.items() if entry != others[path]}


async def _merge(repository: Repository, base: str, ours: str, theirs: str) -> Merge:
    if ours.startswith(base):
        return Merge(theirs, [])
    plain = repository.store.git.with_env(**NOBODY)
    parent = await plain("commit-tree", "-m", "base", base)
    sides = [await plain("commit-tree", "-m", "side", "-p", parent, t) for t in (ours, theirs)]
    by_lines = await merge_commits(plain, sides)
    by_drivers = await merge_commits(repository.converting_git, sides)
    if by_drivers == by_lines or by_drivers.conflicts:
        return by_drivers
    # A driver such as `merge=ours` succeeds by dropping one side's change.
    unlike = await repository.changed_files(by_lines.tree, by_drivers.tree)
    for side in (ours, theirs):
        changed = {file.path for file in await repository.changed_files(side, by_drivers.tree)}
        if any(file.path not in changed for file in unlike):
            return by_lines
    return by_drivers


async def merge_commits(git: Git, sides: list[str]) -> Merge:
    command = ("merge-tree", "--write-tree", "-z", "--name-only", "--no-messages")
    is_clean, output = await git.ask(*command, *sides)
    tree, *paths = filter(None, output.split("\0"))
    # Git moves a file that is in a folder's way to a name with the side's id in it.
    names = dict.fromkeys(re.sub(f"~({'|'.join(sides)})$", "", path) for path in paths)
    return Merge(tree, [] if is_clean else [*names] or ["a renamed folder"])


async def _merge_as_committed(
    repository: Repository, trees: tuple[str, str, str], failed: Merge
) -> Merge:
    """Files in UTF-16, say, have lines only once git has converted them. Nothing may be lost."""
    paths = set(failed.conflicts)
    sides = [await _files(repository, tree, paths) for tree in trees]
    if any(files.keys() != paths for files in sides):
        return failed
    empty = await repository.empty_tree()
    converted = [await as_committed(repository, empty, *s) for s in zip(trees, sides, strict=True)]
    merge = await _merge(repository, *converted)
    if merge.conflicts:
        return failed
    ours, theirs, result = [
        await as_checked_out(repository, await _files(repository, tree, paths))
        for tree in (*converted[1:], merge.tree)
    ]
    # Line endings are all that a step's side may lose: the user's decide.
    if ours != sides[1] or not await _alike_but_for_line_ends(repository, theirs, sides[2]):
        return failed
    return Merge(await repository.with_entries(failed.tree, result), [])


async def _files(repository: Repository, tree: str, paths: set[str]) -> dict[str, Entry]:
    with repository.store.git.scratch_index() as git:
        await git("read-tree", tree)
        entries = await git.entries()
    return {p: e for p, e in entries.items() if p in paths and e.mode != SUBMODULE_MODE}


async def _alike_but_for_line_ends(
    repository: Repository, files: dict[str, Entry], others: dict[str, Entry]
) -> bool:
    for path, entry in _differing(files, others).items():
        one, other = [
            await repository.store.git.raw("cat-file", "blob", each.id)
            for each in (entry, others[path])
        ]
        if one.replace(b"\r\n", b"\n") != other.replace(b"\r\n", b"\n"):
            return False
    return True
