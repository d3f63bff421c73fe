"""Which of a checkout's ignored files are dependencies. A job looks once: there may be many."""

from __future__ import annotations

import re
from pathlib import Path

from threadle_git.virtualenv import is_virtualenv

# What an editable install builds beside the sources.
_BUILT = re.compile(r"_version\.py|\w+\.(cpython-[\w-]+|abi3)\.so")


class Installed:
    def __init__(self, checkout: Path, ignored: list[str]) -> None:
        """All names are relative to the checkout. Blocks."""
        self.checkout = checkout.resolve()
        self.ignored = set(map(Path, ignored))
        self.folders = [n for n in ignored if n.endswith("/") and "__pycache__" not in n]
        self.built = [
            n for n in self.ignored if _BUILT.fullmatch(n.name) and (checkout / n).is_file()
        ]
        self.virtualenvs = [n for n in self.ignored if is_virtualenv(checkout / n)]
        self.node_modules = [
            n
            for n in self.ignored
            if n.name == "node_modules" and (checkout / n).is_dir() and not self._is_a_tools(n)
        ]

    def _is_a_tools(self, node_modules: Path) -> bool:
        """Whether the packages are a tool's own, as in `.opencode`: a tool that finds no
        package.json there installs afresh anyway."""
        folder = node_modules.parent
        return folder.name.startswith(".") and folder / "package.json" in self.ignored
