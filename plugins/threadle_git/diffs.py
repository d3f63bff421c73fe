"""Shows what a job has changed: at a gate and in `threadle diff`."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple

import trio

from threadle import App, Evidence, NotFound, Value, suggest
from threadle.process.confinement import confining
from threadle.store.journal.jobs import Journal
from threadle_git.changes import Changes, in_value, newest
from threadle_git.git import listed
from threadle_git.ledger import Ledger, Work
from threadle_git.locating import repository_of
from threadle_git.repository import Repository
from threadle_git.worktree_manager import as_it_stands


class Diff(NamedTuple):
    node: str
    place: str
    status: Literal["working", "stopped", "failed", "done"]
    base: str
    tree: str
    stat: str
    patch: bytes


async def summary(repository: Repository, old: str, new: str) -> str:
    stat = await repository.diff(old, new, "--stat=100,70,200", "--summary")
    return stat.decode(errors="replace").rstrip()


async def job_diffs(app: App, job_id: str, node: str | None = None) -> list[Diff]:
    """The newest state of each line of work, or what one node has or passed on."""
    values = await trio.to_thread.run_sync(_values_of_nodes, app, job_id)
    ledger = Ledger(app, job_id)
    works = [await _so_far(app, ledger, work) for work in ledger.works().values()]
    if node is not None and node not in (*values, *(work.node for work in works)):
        ran = f"It has run: {listed(list(values))}."
        raise NotFound(f'{job_id} has run no node "{node}"{suggest(node, values)} {ran}')
    states = [work.result for work in works if node in (None, work.node)]
    for name, value in values.items():
        states += in_value(value) if node in (None, name) else ()
    # The step that first came to a state names it.
    makers: dict[tuple[str, ...], Work] = {}
    for work in works:
        known = makers.get(work.result.history)
        if known is None or (known.status != "done" and work.edits):
            makers[work.result.history] = work
    diffs = []
    for state in newest(states):
        if state.tree != state.base:
            made = makers.get(state.history)
            holder = node or next((n for n, v in values.items() if state in in_value(v)), "")
            repository = await repository_of(app, state, job_id)
            diffs.append(
                Diff(
                    node=made.node if made else holder,
                    place=made.place if made else holder,
                    status=made.status if made else "done",
                    base=state.base,
                    tree=state.tree,
                    stat=await summary(repository, state.base, state.tree),
                    patch=await repository.diff(state.base, state.tree),
                )
            )
    return diffs


async def evidence(app: App, attachment: Any) -> list[Evidence]:
    state = Changes.from_json(attachment)
    if state.tree == state.base:
        return [Evidence("text", "Changes", "No file was changed.")]
    # A step may open a gate from within its sandbox, which cannot see the store.
    with confining(None):
        repository = await repository_of(app, state)
        patch = await repository.diff(state.base, state.tree, "-p")
        files = await summary(repository, state.base, state.tree)
    return [
        Evidence("text", "Changed files", files),
        Evidence("diff", "Changes", patch.decode(errors="replace")),
    ]


def _values_of_nodes(app: App, job_id: str) -> dict[str, Value | None]:
    with Journal(app.home) as journal:
        state = journal.state(journal.job(job_id))
    return {node: entry.event.value for node, entry in (state.results | state.nodes).items()}


async def _so_far(app: App, ledger: Ledger, work: Work) -> Work:
    if work.status != "working" or work.worktree is None:
        return work
    repository = await repository_of(app, work.start, ledger.job_id)
    worktree = ledger.worktree(repository, work.worktree)
    return work._replace(result=await as_it_stands(worktree, work))
