"""Submodules. A state holds their files like any others, but a step may not change them."""

from __future__ import annotations

from pathlib import Path

from threadle_git.git import SUBMODULE_MODE, Git, is_repository
from threadle_git.repository import ChangedFile, Repository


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
    submodules = await checked_out_submodules(repository) if changed else []
    return nested + [s for s in submodules if any(f.path.startswith(f"{s}/") for f in changed)]


async def attach_submodules(repository: Repository, worktree: Path) -> None:
    """Gives each submodule's files in the worktree a repository, so that git works there."""
    for path in await checked_out_submodules(repository):
        source, folder = Repository(repository.root / path), worktree / path
        if folder.resolve() != folder or not folder.is_dir():
            continue
        if not is_repository(folder) and (head := await source.commit_of("HEAD")):
            clone = folder / ".threadle-clone"
            options = ("-q", "--shared", "--no-checkout", "--template=")
            await source.git("clone", *options, str(source.root), str(clone))
            (clone / ".git").rename(folder / ".git")
            clone.rmdir()
            await Git(folder)("update-ref", "--no-deref", "HEAD", head)
            await Git(folder)("read-tree", head)
        await attach_submodules(source, folder)
