"""The commits that steps make in a worktree: reading them, and making them again elsewhere."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence

from threadle_git import signing
from threadle_git.changes import Changes, Commit
from threadle_git.conversion import as_committed
from threadle_git.git import Git, GitFailed
from threadle_git.repository import NOBODY, Repository

MOST_COMMITS = 1000
_FORMAT = "--format=%H%n%P%n%T%n%an%n%ae%n%aI%n%B"


async def commits_between(repository: Repository, first: str, head: str) -> tuple[Commit, ...]:
    """Oldest first. Beyond `MOST_COMMITS`, the rest count as uncommitted work."""
    options = ("-z", "--first-parent", "--reverse", "--no-show-signature", "--encoding=UTF-8")
    log = await repository.store.git.raw("log", *options, _FORMAT, head, f"^{first}", "--")
    found = []
    for entry in log.decode(errors="replace").split("\0")[:-1][:MOST_COMMITS]:
        commit, parents, *facts = entry.split("\n", 6)
        found.append(Commit(commit, parents.partition(" ")[0] or first, *facts))
    return tuple(found)


async def packed_commits(git: Git, first: str) -> tuple[str, bytes]:
    """The id of HEAD, and a pack of what it adds to `first`."""
    head = await git("rev-parse", "--verify", "HEAD^{commit}")
    if not re.fullmatch("[0-9a-f]+", head):
        raise GitFailed("HEAD names no commit")
    wanted = os.fsencode(f"{head}\n^{first}\n")
    return head, await git.raw("pack-objects", "--revs", "--stdout", "-q", stdin=wanted)


async def in_users_repository(repository: Repository, commits: Sequence[Commit]) -> str:
    """The last of the commits, or of copies if the user's repository does not have them."""
    if await repository.commit_of(commits[-1].id):
        return commits[-1].id
    head = commits[0].parent
    for commit in commits:
        await repository.store.copy_out(commit.tree, f"{head}^{{tree}}")
        git = repository.git.with_env(**NOBODY | commit.author, GIT_COMMITTER_DATE=commit.date)
        head = await git("commit-tree", "-p", head, commit.tree, stdin=commit.message.encode())
    return head


async def replay(
    repository: Repository,
    state: Changes,
    commits: Sequence[Commit],
    parent: str | None,
    before: str,
    after: str,
) -> tuple[str | None, str]:
    """Make the commits again on `parent`, whose tree is `before`. Returns the last, and its tree.

    They get only the files that differ in `after`, so no file of the user's that `git add -A` has
    swept up. A file in which the user has work of their own gets its content from `after`.
    """
    final = {file.path: file.new for file in await repository.changed_files(before, after)}
    began = f"{state.commits[0].parent}^{{tree}}"
    mixed = {
        file.path
        for other in (state.staged or state.base, before)
        for file in await repository.changed_files(began, other)
    }
    trees = [began, *(commit.tree for commit in state.commits)]
    tree = before
    for old, commit in zip(trees, state.commits, strict=False):
        if commit not in commits:
            continue
        changed = [f for f in await repository.changed_files(old, commit.tree) if f.path in final]
        own = {file.path: file.new for file in changed if file.path not in mixed}
        new = await repository.with_entries(
            tree, {file.path: final[file.path] for file in changed if file.path in mixed}
        )
        # A sandbox's git has none of the user's filters.
        if state.sandboxed and own:
            new = await as_committed(repository, new, commit.tree, own)
        else:
            new = await repository.with_entries(new, own)
        if new != tree:
            await repository.store.copy_out(new, tree)
            parents = [parent] if parent else []
            message = commit.message.rstrip("\n")
            parent = await signing.commit(repository, new, parents, message, commit.author)
            tree = new
    return parent, tree
