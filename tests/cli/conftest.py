import io
import json
import sys

import pytest

import threadle
from tests.conftest import Ran
from tests.graphs import Flow
from threadle.cli.dispatch import dispatch


class Catalog:
    """A plugin that bundles the graphs that a test gives it."""

    def __init__(self, folder):
        self.folder = folder
        self.entries = []

    def add(self, entry_id, kind, flow):
        path = flow.save(self.folder / f"{entry_id}.json")
        self.entries.append(threadle.CatalogEntry(entry_id, kind, path, "Says a word.", "beginner"))

    @threadle.hookimpl
    def threadle_catalog(self):
        return self.entries


@pytest.fixture
def catalog(tmp_path):
    return Catalog(tmp_path)


@pytest.fixture
def main(scripted, catalog, capsys, monkeypatch):
    """The command, in this process, with the plugins `scripted` and `catalog`."""
    plugins = {"scripted": scripted, "catalog": catalog}
    monkeypatch.setattr("threadle.app.Registry", lambda: threadle.Registry(plugins))

    def main(*args, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        return Ran(dispatch([str(arg) for arg in args]), *capsys.readouterr())

    return main


@pytest.fixture
def saying():
    """`saying("hi")` is a graph whose output is that."""
    return lambda text, **top: Flow(**top).prompt("p", text).output("out", "p")


@pytest.fixture
def saved(threadle_home):
    """`saved()` is every saved graph's document, by id."""
    folder = threadle_home / "graphs"
    return lambda: {path.stem: json.loads(path.read_text()) for path in folder.glob("*.json")}
