"""Lends a worktree the project's installed dependencies, which git ignores.

No package is a link to the user's own: an edit or an installer in the worktree would change that.
"""

from __future__ import annotations

import os
import shutil
from pathlib import Path

import trio

from threadle_git.environment import Environment
from threadle_git.installed import Installed
from threadle_git.packages import Packages
from threadle_git.virtualenv import make_counterpart


class Dependencies:
    """The dependencies of one worktree."""

    def __init__(self, installed: Installed, tree: Path, job_id: str) -> None:
        self._installed, self._tree = installed, tree
        self.packages = Packages(installed, tree, job_id)
        self.environment = Environment(installed.checkout, tree)

    async def lend(self) -> None:
        """Lend the user's dependencies. Those that the worktree has already, by the user's
        settings, are left alone."""
        for name in filter(self._lacks, self._installed.node_modules):
            await self.packages.lend(name)
        await trio.to_thread.run_sync(self._lend_python)

    def _lend_python(self) -> None:
        checkout = self._installed.checkout
        for name in filter(self._lacks, self._installed.built):
            shutil.copy2(checkout / name, self._tree / name)
        for name in filter(self._lacks, self._installed.virtualenvs):
            make_counterpart(checkout / name, self._tree / name, self.environment.startup)
        self.environment.prepare(self._installed.folders)

    def _lacks(self, name: Path) -> bool:
        target = self._tree / name
        is_inside = target.parent.is_dir() and target.parent.resolve().is_relative_to(self._tree)
        return is_inside and not os.path.lexists(target)
