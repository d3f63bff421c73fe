"""What a sandbox is asked to start, whichever system confines it."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from threadle_sandbox.view import View

HERE = Path(__file__).parent


class Launch(NamedTuple):
    argv: Sequence[str]
    env: Mapping[str, str]
    files: Mapping[Path, bytes]
    view: View
    hosts: Sequence[str]
    report: Path
    """It gets a line for each host that is refused, and for each failure to start."""


def running(module: str) -> list[str]:
    """The command that runs a module of this folder, without `site` or threadle."""
    # An import, since Python would compile a script anew each time.
    code = f"import sys; sys.path.append(sys.argv.pop(1)); import {module}; {module}.main()"
    return [sys.executable, "-I", "-S", "-c", code, str(HERE)]
