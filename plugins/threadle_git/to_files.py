"""Applies states to the user's files, all or nothing, in a way that a resume can finish."""

from __future__ import annotations

import tempfile
from collections.abc import Collection
from pathlib import Path

import trio

from threadle_git.changes import Changes
from threadle_git.conversion import write_out
from threadle_git.git import SUBMODULE_MODE
from threadle_git.ledger import Ledger
from threadle_git.merging import Target, conflict, merged
from threadle_git.position import refuse_if_moved
from threadle_git.present import present_files
from threadle_git.repository import ChangedFile, Repository
from threadle_git.writing import FileWriter, remove_drafts

_UNFINISHED = "applying"


async def apply_to_files(
    repository: Repository,
    ledger: Ledger | None,
    states: list[Changes],
    without: Path,
    skipped: Collection[str] = (),
) -> tuple[str, str]:
    """Returns the tree of the user's files before, and after."""
    async with repository.lock():
        applied = [Changes.from_json(each) for each in (ledger and ledger.read("applied")) or ()]
        begun: list[ChangedFile] = []
        if ledger and (trees := ledger.read(_UNFINISHED)):
            begun = await repository.changed_files(*trees)
            remove_drafts(repository.root, (file.path for file in begun))
        # Half of the changes may have made git ignore the other half.
        ignored = {path for state in states for path in state.ignored if path not in skipped}
        ignored |= {file.path for file in begun}
        now = (await present_files(repository, without, ignored)).tree
        before = await _as_if_not_begun(repository, now, begun)
        if ledger and any(state.tree != state.base for state in states):
            await refuse_if_moved(repository, ledger, states)
        target = Target(before, "the project's files")
        after = await merged(repository, target, states, applied, skipped)
        private = {path for state in states for path in state.private}
        with tempfile.TemporaryDirectory(dir=repository.store.folder) as scratch:
            writer = await _writer(repository, now, after, Path(scratch), private)
            await trio.to_thread.run_sync(writer.refuse_obstacles)
            if ledger:
                await ledger.keep(repository, before, after)
                ledger.write(_UNFINISHED, [before, after])
            with trio.CancelScope(shield=True):
                await trio.to_thread.run_sync(writer.write)
                await trio.to_thread.run_sync(writer.verify)
                if ledger:
                    # In this order: after a crash between the two, a merge finds both sides equal.
                    ledger.write(_UNFINISHED, None)
                    ledger.write("applied", [s.to_json() for s in dict.fromkeys(applied + states)])
    return before, after


async def _as_if_not_begun(repository: Repository, now: str, begun: list[ChangedFile]) -> str:
    """The user's files without what an attempt that was cut short has written."""
    if not begun:
        return now
    with repository.store.git.scratch_index() as git:
        await git("read-tree", now)
        present = await git.entries()
    written = {
        file.path: file.old
        for file in begun
        if present.get(file.path) == (None if file.is_deleted else file.new)
    }
    return await repository.with_entries(now, written)


async def _writer(
    repository: Repository, now: str, after: str, scratch: Path, private: set[str]
) -> FileWriter:
    changed = await repository.changed_files(now, after)
    if nested := [f.path for f in changed if SUBMODULE_MODE in (f.old.mode, f.new.mode)]:
        raise conflict("the changes would replace a submodule or a nested repository", nested)
    git = repository.store.git
    await write_out(git, {file.path: file.old for file in changed}, old := scratch / "old")
    await write_out(git, {file.path: file.new for file in changed}, new := scratch / "new")
    renamed = {}
    if any(file.is_deleted for file in changed):
        listing = ("diff-tree", "-r", "-M", "-z", "--name-status", "--diff-filter=R")
        fields = await git.names(*listing, now, after)
        renamed = dict(zip(fields[2::3], fields[1::3], strict=True))
    absent = (await repository.hidden_files()).absent
    return FileWriter(repository.root, changed, old, new, absent, renamed, private)
