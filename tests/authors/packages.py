"""Makes plugins visible to child processes, as if they were installed."""

import re
import textwrap
import tomllib
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parent.parent.parent
EXAMPLES = sorted(path.parent for path in ROOT.glob("examples/plugins/*/pyproject.toml"))


class Site:
    """A folder on PYTHONPATH."""

    def __init__(self, path):
        self.path = path

    def declare(self, package, entries):
        (info := self.path / f"{package.replace('-', '_')}-1.2.dist-info").mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.2\n")
        lines = [f"{name} = {module}" for name, module in entries.items()]
        (info / "entry_points.txt").write_text("\n".join(["[threadle]", *lines]))

    def add(self, name, source):
        (self.path / f"their_{name}.py").write_text(textwrap.dedent(source))
        self.declare(f"their-{name}", {name: f"their_{name}"})


def project_of(folder):
    return tomllib.loads((folder / "pyproject.toml").read_text())["project"]


def asks_for_threadle(folder):
    """Whether pip would fetch the stranger's package of that name."""
    project = project_of(folder)
    lists = [project["dependencies"], *project["optional-dependencies"].values()]
    return any(name.lower().startswith("threadle") for names in lists for name in names)


class Block(NamedTuple):
    language: str
    title: str
    code: str


def blocks_in(markdown):
    found = re.findall(r'^```(\w+)(?: title="(.*?)")?\n(.*?)^```', markdown, re.M | re.S)
    return [Block(*each) for each in found]
