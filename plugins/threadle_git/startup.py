"""Has a Python that starts in a worktree import the worktree's code, and not the checkout's.

An editable install names the checkout wherever it runs. This file is copied, as `sitecustomize`,
to a folder that a step's PYTHONPATH or a `.pth` file puts first on the path, so it must suit
Python 3.8 and import next to nothing.
"""

# ruff: noqa: PTH110, PTH118, PTH120, PTH123

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec, spec_from_file_location
from types import ModuleType


class IntoTheTree:
    """A path hook that leads imports into the worktree. As a finder, it corrects those that build
    tools install, and links into the checkout."""

    def __init__(self, checkout: str, tree: str, *ignored: str) -> None:
        self._checkout, self._tree = checkout + os.sep, tree + os.sep
        staying = [os.path.dirname(tree) + os.sep, *(self._checkout + each for each in ignored)]
        # A custom node's own code is what the user has confirmed, whatever a step did to its copy.
        if node := os.environ.get("THREADLE_NODE_DIR"):
            staying.append(os.path.realpath(node) + os.sep)
        self._staying = tuple(staying)
        self._asking: set[str] = set()

    def moved(self, path: str) -> str:
        real = os.path.realpath(path) + os.sep
        if not real.startswith(self._checkout) or real.startswith(self._staying):
            return path
        return (self._tree + real[len(self._checkout) :])[:-1]

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        spec = self._found_by_others(name, path, target)
        if spec is None or (spec.origin and not spec.has_location):
            return spec
        if not spec.origin:
            folders = list(spec.submodule_search_locations or ())
            if (moved := [self.moved(each) for each in folders]) != folders:
                spec.submodule_search_locations = moved
            return spec
        if (origin := self.moved(spec.origin)) == spec.origin:
            return spec
        if not os.path.exists(origin):
            why = f"No module named {name!r} in this worktree: there is no {origin}"
            raise ModuleNotFoundError(why, name=name)
        return spec_from_file_location(name, origin)

    def _found_by_others(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None
    ) -> ModuleSpec | None:
        # One of them may ask all the finders in its turn.
        if name in self._asking:
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        specs = (each.find_spec(name, path, target) for each in later if hasattr(each, "find_spec"))
        self._asking.add(name)
        try:
            return next(filter(None, specs), None)
        finally:
            self._asking.discard(name)


def start() -> None:
    here = os.path.dirname(__file__)
    with open(os.path.join(here, "places"), "rb") as places:
        finder = IntoTheTree(*os.fsdecode(places.read()).split("\0"))
    sys.path[:] = [finder.moved(each) for each in sys.path if each != here]
    sys.meta_path.insert(0, finder)
    # The one that this file hides.
    if (hidden := PathFinder.find_spec(__name__)) and hidden.loader:
        hidden.loader.exec_module(module_from_spec(hidden))


if __name__ == "sitecustomize":
    start()
