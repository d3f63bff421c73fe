"""docs/writing-a-provider.md, followed as written."""

import re
import shlex
import sys
import tomllib
from pathlib import Path

import attrs

import threadle
from tests.authors.packages import ROOT, Site, blocks_in

PAGE = (ROOT / "docs/writing-a-provider.md").read_text()


def test_the_tutorial_runs(cli, project, monkeypatch):
    *files, console = blocks_in(PAGE.partition("## Talking to the user")[0])
    for block in files:
        (path := Path(block.title)).parent.mkdir(exist_ok=True)
        path.write_text(block.code)
    Path("bin/acme").chmod(0o755)
    monkeypatch.setenv("PATH", f"{project / 'bin'}:{Path(sys.executable).parent}", prepend=":")

    (install, _), *runs = re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", console.code, re.M)
    assert install == "pip install -e ."
    # What that install comes to; the other tutorial's test runs the real pip.
    package = tomllib.loads(Path("pyproject.toml").read_text())["project"]
    Site(project).declare(package["name"], package["entry-points"]["threadle"])
    monkeypatch.setenv("PYTHONPATH", str(project))
    for line, shown in runs:
        ran = cli(*shlex.split(line)[1:])
        assert (ran.code, shown in ran.out + ran.err) == (int(shown[0] == "✗"), True), ran


def test_the_reference_leaves_out_no_field():
    names = [*attrs.fields_dict(threadle.AgentRequest), *threadle.Launch._fields]
    names += [name for name in vars(threadle.StreamParser) if name[0] != "_"]
    assert [name for name in names if not re.search(rf"`{name}[`(]", PAGE)] == []
