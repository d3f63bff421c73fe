"""A copy of this checkout to build packages from."""

import os
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).parent.parent
BUNDLE = "plugins/threadle_web/static"
COMPILER = "plugins/threadle_custom_nodes/typescript"
# Taken at import, before a fixture swaps HOME and with it git's config.
_ENVIRONMENT = dict(os.environ)


def copy_of_checkout(place):
    """Without what git ignores, except what npm has made, which would take long to make again."""
    argv = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(argv, cwd=ROOT, env=_ENVIRONMENT, text=True).split("\0"):
        if (ROOT / name).is_file():
            (place / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, place / name)
    for made in (BUNDLE, COMPILER):
        if (ROOT / made).exists():
            shutil.copytree(ROOT / made, place / made)
    return place
