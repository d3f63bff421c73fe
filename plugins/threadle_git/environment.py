"""The variables with which a step's programs use its worktree, and not the user's checkout."""

from __future__ import annotations

import os
import shutil
import zlib
from pathlib import Path

from threadle_git import startup
from threadle_git.user_base import make_user_base
from threadle_git.virtualenv import is_virtualenv, make_counterpart
from threadle_git.worktree import remove_folder


class Environment:
    def __init__(self, checkout: Path, tree: Path) -> None:
        self._checkout, self._tree = checkout, tree
        self._folder = tree.parent / ".threadle-python"
        self._user_base = self._folder / "user"
        self.startup = self._folder / "startup"
        """A Python that has this first on its path imports the worktree's code."""

    def prepare(self, ignored_folders: list[str]) -> None:
        """Imports from an ignored folder, such as a virtualenv, stay with the checkout. Blocks."""
        remove_folder(self._folder)
        self.startup.mkdir(parents=True)
        shutil.copyfile(startup.__file__, self.startup / "sitecustomize.py")
        places = "\0".join([str(self._checkout), str(self._tree), *ignored_folders])
        (self.startup / "places").write_bytes(os.fsencode(places))
        make_user_base(self._user_base, self.startup)
        for programs in map(Path, os.get_exec_path()):
            is_active = programs.is_absolute() and is_virtualenv(programs.parent)
            if is_active and programs.name == "bin" and self._counterpart(programs) is None:
                make_counterpart(
                    programs.parent, self._beside_the_tree(programs.parent), self.startup
                )

    def variables(self) -> dict[str, str]:
        env = {
            name: os.pathsep.join(
                str(self._counterpart(Path(e)) or e) for e in value.split(os.pathsep)
            )
            for name in ("PATH", "VIRTUAL_ENV", "NODE_PATH")
            if (value := os.environ.get(name))
        }
        python_path = filter(None, (str(self.startup), os.environ.get("PYTHONPATH")))
        return env | {
            # For the programs that `pip install --user` brings.
            "PATH": os.pathsep.join([str(self._user_base / "bin"), env.get("PATH", os.defpath)]),
            "PYTHONPATH": os.pathsep.join(python_path),
            "PYTHONUSERBASE": str(self._user_base),
        }

    def _counterpart(self, path: Path) -> Path | None:
        if not path.is_absolute():
            return None
        counterparts = [self._beside_the_tree(path), self._beside_the_tree(path.parent) / path.name]
        if (real := _real(path)).is_relative_to(self._checkout):
            counterparts.insert(0, self._tree / real.relative_to(self._checkout))
        return next(filter(Path.exists, counterparts), None)

    def _beside_the_tree(self, virtualenv: Path) -> Path:
        return self._folder / f"venv-{zlib.crc32(bytes(_real(virtualenv))):08x}"


def _real(path: Path) -> Path:
    """`resolve` raises for a loop of links, which does no harm on PATH."""
    return Path(os.path.realpath(path))
