"""Has an agent find the base branch's instructions and settings, whatever its worktree holds."""

from __future__ import annotations

import contextlib
import filecmp
import os
import shutil
from collections.abc import AsyncIterator, Iterator
from pathlib import Path

import trio

from threadle import Step, first_few, private_folder
from threadle.process.confinement import confining
from threadle.sdk.repositories import up_to_repository_root
from threadle_forge.remote import Remote

# In lower case, as some file systems ignore it.
_NAMES = {
    *("agents.md", "agents.override.md", "claude.md", "claude.local.md", "gemini.md"),
    *(".agents", ".claude", ".codex", ".cursor", ".gemini", ".opencode"),
    *(".mcp.json", ".cursorrules", "opencode.json", "opencode.jsonc"),
}
_IN_GITHUB = {"copilot-instructions.md", "instructions", "agents", "hooks", "skills", "copilot"}
_NOT_SEARCHED = {".git", "node_modules", ".venv"}


@contextlib.asynccontextmanager
async def config_from(base_commit: str, step: Step) -> AsyncIterator[None]:
    """Puts the base's version in place of each that differs, and the worktree's own back after."""
    tree = up_to_repository_root(Path(step.directory))[-1]
    folder = step.run.journal.folder(step.job_id) / "agent-config" / step.key.fingerprint
    base, own, listing = folder / "base", folder / "own", folder / "swapped"
    # After a crash, the listing is there and `own` has the worktree's versions.
    if not listing.exists():
        shutil.rmtree(folder, ignore_errors=True)
        with confining(None):
            await _check_out(step.options.directory, base_commit, private_folder(base))
        differing = await trio.to_thread.run_sync(_differing, tree, base)
        _copy(differing, tree, private_folder(own))
        listing.write_bytes(b"\0".join(map(bytes, differing)))
    paths = [Path(os.fsdecode(name)) for name in listing.read_bytes().split(b"\0") if name]
    if paths:
        step.log(f"{step.title} gets the base branch's {first_few([*map(str, paths)], 5)}")
    _copy(paths, base, tree)
    try:
        yield
    finally:
        _copy(paths, own, tree)
        listing.unlink()
        shutil.rmtree(folder)


async def _check_out(project: str, commit: str, folder: Path) -> None:
    repository = Remote(project).with_env(GIT_INDEX_FILE=str(folder.parent / "index"))
    await repository.git("read-tree", commit)
    names = (await repository.raw("ls-files", "-z", "--full-name", "--", ":/")).split(b"\0")
    wanted = [name for name in names if _has_config(Path(os.fsdecode(name)))]
    root = await repository.git("rev-parse", "--show-toplevel")
    command = ("-C", root, "checkout-index", "-z", "--stdin", f"--prefix={folder}/")
    await repository.git(*command, stdin=b"".join(name + b"\0" for name in wanted))


def _is_config(path: Path) -> bool:
    name = path.name.lower()
    return name in _NAMES or (path.parent.name.lower() == ".github" and name in _IN_GITHUB)


def _has_config(path: Path) -> bool:
    return any(map(_is_config, (path, *path.parents)))


def _config_in(root: Path) -> Iterator[Path]:
    for folder, folders, files in os.walk(root):
        here = Path(folder).relative_to(root)
        found = [name for name in (*folders, *files) if _is_config(here / name)]
        yield from (here / name for name in found)
        folders[:] = [name for name in folders if name not in (*found, *_NOT_SEARCHED)]


def _differing(tree: Path, base: Path) -> list[Path]:
    paths = sorted({*_config_in(tree), *_config_in(base)})
    return [path for path in paths if not _is_same(tree / path, base / path)]


def _is_same(one: Path, other: Path) -> bool:
    if one.is_symlink() or other.is_symlink():
        return one.is_symlink() and other.is_symlink() and one.readlink() == other.readlink()
    if one.is_dir() and other.is_dir():
        names = {each.name for each in (*one.iterdir(), *other.iterdir())}
        return all(_is_same(one / name, other / name) for name in names)
    return one.is_file() and other.is_file() and filecmp.cmp(one, other, shallow=False)


def _copy(paths: list[Path], source: Path, target: Path) -> None:
    """Makes each path in the target what it is in the source, which may be nothing.

    This runs outside the sandbox, on a stranger's files, so it goes through no link.
    """
    for path in paths:
        new, old = source / path, target / path
        folders = [root / folder for root in (source, target) for folder in path.parents[:-1]]
        if any(each.is_symlink() or each.is_file() for each in folders):
            continue
        if old.is_dir() and not old.is_symlink():
            shutil.rmtree(old)
        else:
            old.unlink(missing_ok=True)
        if new.is_dir() and not new.is_symlink():
            shutil.copytree(new, old, symlinks=True)
        elif new.is_symlink() or new.is_file():
            old.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(new, old, follow_symlinks=False)
