"""A worktree's counterpart of one of the user's virtualenvs."""

from __future__ import annotations

import os
import re
import shlex
import shutil
from pathlib import Path


def is_virtualenv(path: Path) -> bool:
    return os.access(path / "pyvenv.cfg", os.R_OK) and (path / "bin").is_dir()


def make_counterpart(source: Path, target: Path, first_on_path: Path) -> None:
    """An empty one that sees the other's packages, and takes for itself what is installed."""
    (target / "bin").mkdir(parents=True)
    (target / ".gitignore").write_text("*\n")
    shutil.copyfile(source / "pyvenv.cfg", target / "pyvenv.cfg")
    for packages in source.glob("lib*/*/site-packages"):
        (own := target / packages.relative_to(source)).mkdir(parents=True)
        (own / "threadle.pth").write_text(
            f"import site; site.addsitedir({str(packages)!a})\n"
            f"import sys; sys.path.insert(0, {str(first_on_path)!a})\n"
        )
    # Some packages, Jupyter for one, look for their data and settings below sys.prefix.
    if (source / "share").is_dir():
        shutil.copytree(source / "share", target / "share", symlinks=True, copy_function=os.symlink)
    if (source / "etc").is_dir():
        shutil.copytree(source / "etc", target / "etc", symlinks=True)
    for program in filter(Path.is_file, (source / "bin").iterdir()):
        counterpart = target / "bin" / program.name
        if re.fullmatch(r"(python|pypy)[\d.]*t?", program.name):
            counterpart.symlink_to(program.resolve())
        elif program.name.startswith("activate"):
            counterpart.write_bytes(program.read_bytes().replace(bytes(source), bytes(target)))
        elif os.access(program, os.X_OK):
            words = [target / "bin/python", program] if _is_python(program) else [program]
            counterpart.write_bytes(
                os.fsencode(f'#!/bin/sh\nexec {shlex.join(map(str, words))} "$@"\n')
            )
            counterpart.chmod(0o755)


def _is_python(program: Path) -> bool:
    """The second form is what pip and uv write for a path that is long or has a space."""
    with program.open("rb") as file:
        return bool(re.match(rb"#!.*python|#!/bin/sh\n'''exec'", file.read(512)))
