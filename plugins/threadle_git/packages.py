"""Keeps what one line of work does to `node_modules` from every other."""

from __future__ import annotations

import os
import zlib
from pathlib import Path

import trio

from threadle_git.changes import Changes
from threadle_git.installed import Installed
from threadle_git.node_modules import NodeModules, is_package
from threadle_git.worktree import remove_folder

_TICK_S = 0.001


class Packages:
    """All of one worktree's copies. What it knows is in files beside it, and survives a crash."""

    def __init__(self, installed: Installed, tree: Path, job_id: str) -> None:
        self._checkout, self._ignored, self._tree = installed.checkout, installed.ignored, tree
        self._folder = tree.parent / ".threadle-packages"
        self._marks = self._folder / "marks"
        self._copies = {
            name: NodeModules(self._checkout / name, tree / name, self._counterpart_of, job_id)
            for name in installed.node_modules
        }

    def set_aside(self) -> None:
        """Move the packages out, before the worktree is cleaned."""
        remove_folder(self._marks)
        for name, modules in self._in_place().items():
            if modules.exists:
                modules.copy.rename(self._stored_at(name))
            else:
                self._made(name).unlink()

    async def lend(self, name: Path) -> None:
        modules = self._copies[name]
        if (stored := self._stored_at(name)).exists():
            stored.rename(modules.copy)
        await modules.put_back(await modules.touched_since(self._made(name)))
        await _mark(self._made(name))

    async def begin_from(self, state: Changes) -> None:
        """Undoes what another step, or attempt, that began from the same state has done to them."""
        if copies := self._in_place().values():
            if (mark := self._began(state)).exists():
                for modules in copies:
                    await modules.put_back(await modules.touched_since(mark))
            await _mark(mark)

    def end_at(self, state: Changes) -> None:
        """Record the packages. As they are now, they belong to this state, even if the step also
        began from it."""
        self._began(state).unlink(missing_ok=True)

    async def edited_since(self, state: Changes) -> dict[NodeModules, set[Path]]:
        """Caches do not count."""
        return {
            modules: edited
            for modules in self._in_place().values()
            if (edited := set(filter(is_package, await modules.touched_since(self._began(state)))))
        }

    def _in_place(self) -> dict[Path, NodeModules]:
        return {
            name: modules
            for name, modules in self._copies.items()
            if self._made(name).exists() and not self._stored_at(name).exists()
        }

    def _counterpart_of(self, path: Path) -> Path:
        """The path itself, if a worktree does not hold it."""
        if not path.is_relative_to(self._checkout):
            return path
        name = path.relative_to(self._checkout)
        within = {name, *name.parents}
        is_held = within & self._copies.keys() or not within & self._ignored
        return self._tree / name if is_held or (self._tree / name).exists() else path

    def _stored_at(self, name: Path) -> Path:
        return self._folder / f"{zlib.crc32(bytes(name)):08x}"

    def _made(self, name: Path) -> Path:
        return self._stored_at(name).with_suffix(".made")

    def _began(self, state: Changes) -> Path:
        return self._marks / f"from-{state.by}"


async def _mark(mark: Path) -> None:
    """Whatever changes from now on is newer than `mark`, however coarse the disk's clock is."""
    mark.parent.mkdir(parents=True, exist_ok=True)
    mark.touch()
    while mark.stat().st_ctime_ns <= (dated := mark.stat().st_mtime_ns):
        await trio.sleep(_TICK_S)
        os.utime(mark, ns=(dated, dated))
