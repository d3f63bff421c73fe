"""The config dirs that `make_release.py` has kept."""

import contextlib
import sqlite3
from pathlib import Path

from threadle import App, Registry
from threadle.testing.scripted import ScriptedProvider

RELEASES = Path(__file__).with_name("releases")
ROOT = "@ROOT@"
"""Stands for the folder that holds the config dir and the project."""


def app_in(home):
    return App(home, Registry({"scripted": (scripted := ScriptedProvider())})), scripted


def write_stored_file(path, text):
    if path.suffix == ".sql":
        with contextlib.closing(sqlite3.connect(path.with_suffix(""))) as db:
            db.executescript(text)
    else:
        path.write_text(text)


def unpack(release, root):
    (root / "project").mkdir()
    for source in (release / "config").rglob("*"):
        if source.is_file():
            (path := root / source.relative_to(release)).parent.mkdir(parents=True, exist_ok=True)
            write_stored_file(path, source.read_text().replace(ROOT, str(root)))
    return root / "config"


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}
