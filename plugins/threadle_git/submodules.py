"""Submodules. A state holds their files like any others, but not their commits."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from threadle import StepError
from threadle_git.changes import Changes
from threadle_git.git import SUBMODULE_MODE, Git, is_repository, listed
from threadle_git.repository import ChangedFile, Repository

FIRST_HEAD = ".git/threadle-head"
"""In a worktree's submodule: the commit that it was given."""


async def checked_out_submodules(repository: Repository) -> list[str]:
    if not (repository.root / ".gitmodules").is_file():
        return []
    query = ("config", "-z", "--file=.gitmodules", "--get-regexp", r"^submodule\..*\.path$")
    pairs = (await repository.git.ask(*query))[1].split("\0")[:-1]
    paths = {pair.partition("\n")[2].rstrip("/") for pair in pairs}
    return sorted(path for path in paths if _is_repository_within(repository.root, path))


def _is_repository_within(root: Path, path: str) -> bool:
    folder = root / path
    is_inside = folder.resolve() == folder and root in folder.parents
    return is_inside and is_repository(folder)


async def nested_among(repository: Repository, changed: list[ChangedFile]) -> list[str]:
    """The submodules and nested repositories that these changes touch."""
    nested = [file.path for file in changed if SUBMODULE_MODE in (file.old.mode, file.new.mode)]
    return nested + await _edited(repository, [file.path for file in changed])


async def _edited(repository: Repository, paths: list[str]) -> list[str]:
    """The submodules, at any depth, that hold one of these files."""
    found = []
    for name in await checked_out_submodules(repository) if paths else ():
        if inner := within(name, paths):
            deeper = await _edited(Repository(repository.root / name), inner)
            found += [name, *(f"{name}/{each}" for each in deeper)]
    return found


def within(folder: str, paths: Iterable[str]) -> list[str]:
    """The paths in the folder, named from there."""
    return [path.removeprefix(f"{folder}/") for path in paths if path.startswith(f"{folder}/")]


async def has_its_first_commit(submodule: Path, *, is_trusted: bool) -> bool:
    """Whether a worktree's submodule is still there, at the commit that we gave it.

    Git is asked only if it `is_trusted`, since a repository's config can have it run programs.
    """
    first, head = submodule / FIRST_HEAD, submodule / ".git/HEAD"
    if not is_trusted:
        return (
            first.is_file() and head.is_file() and head.read_bytes() == first.read_bytes() + b"\n"
        )
    return first.is_file() and first.read_text() == await Repository(submodule).commit_of("HEAD")


async def refuse_in_a_commit(repository: Repository, states: list[Changes]) -> None:
    for state in states if await checked_out_submodules(repository) else ():
        changed = await repository.changed_files(state.base, state.tree)
        if nested := await nested_among(repository, changed):
            raise StepError(
                f"the changes are in {listed(nested)}: a submodule, whose files a commit here "
                'cannot hold. Take "branch" out of this node to apply them to your files.',
                retry=False,
            )


async def attach_submodules(repository: Repository, worktree: Path) -> None:
    """Gives each submodule's files in the worktree a repository, so that git works there."""
    for path in await checked_out_submodules(repository):
        source, folder = Repository(repository.root / path), worktree / path
        if folder.resolve() != folder or not folder.is_dir():
            continue
        if not is_repository(folder) and (head := await source.commit_of("HEAD")):
            if (clone := folder / ".threadle-clone").is_symlink():
                clone.unlink()
            options = ("-q", "--shared", "--no-checkout", "--template=")
            await source.git("clone", *options, str(source.root), str(clone))
            (clone / ".git").rename(folder / ".git")
            clone.rmdir()
            await Git(folder)("update-ref", "--no-deref", "HEAD", head)
            await Git(folder)("read-tree", head)
            (folder / FIRST_HEAD).write_text(head)
        await attach_submodules(source, folder)
