"""The state from which work on a commit starts, for `checkout` and `--base`."""

from __future__ import annotations

from pathlib import Path

from threadle import Refused
from threadle_git.changes import Changes
from threadle_git.conversion import as_checked_out
from threadle_git.git import NO_MODE, SUBMODULE_MODE, Git
from threadle_git.repository import Repository
from threadle_git.submodules import checked_out_submodules

_CONVERTED = ":(exclude,attr:!filter !working-tree-encoding !eol !ident)"


def commit_named(root: Path, ref: str) -> str:
    query = ("rev-parse", "-q", "--verify", "--end-of-options", f"{ref}^{{commit}}")
    if not (ref.isprintable() and (commit := Git(root).at_once(*query))):
        raise Refused(
            f'{root} has no branch, tag or commit "{ref[:200]}". Check the name, or fetch it.'
        )
    return commit.strip()


async def state_at(repository: Repository, commit: str) -> Changes:
    staged = await repository.git("rev-parse", f"{commit}^{{tree}}")
    tree = await _as_on_disk(repository, staged)
    return Changes(str(repository.store.folder), tree, tree, staged=staged, start=commit)


async def _as_on_disk(repository: Repository, tree: str) -> str:
    """With the files converted as by a checkout, and with those of the user's submodules."""
    store, submodules = repository.store, await checked_out_submodules(repository)
    with repository.git.scratch_index() as git:
        await git("read-tree", tree)
        converted = await git.names("ls-files", "-z", "--", _CONVERTED)
        if not (converted or submodules):
            return tree
        entries = await git.entries()
        exact = store.git.with_index(Path(git.env["GIT_INDEX_FILE"]))
        await exact.set_entries(
            await as_checked_out(repository, {path: entries[path] for path in converted})
        )
        for path in submodules:
            inner, link = Repository(repository.root / path), entries.get(path)
            if link and link.mode == SUBMODULE_MODE and await inner.commit_of(link.id):
                files = (await state_at(inner, link.id)).tree
                await store.copy_in(inner.store.git, [files])
                await exact.set_entries({path: link._replace(mode=NO_MODE)})
                await exact("read-tree", f"--prefix={path}/", files)
        return await exact.write_tree()
