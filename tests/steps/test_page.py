"""The examples in docs/steps.md and docs/workflows.md."""

import os
from pathlib import Path

import pytest

from tests.authors.packages import blocks_in

DOCS = Path(__file__).parents[2] / "docs"
PAGES = (DOCS / "steps.md").read_text() + (DOCS / "workflows.md").read_text()
EXAMPLES = [block.code for block in blocks_in(PAGES) if block.language == "yaml"]
SUMMARY = '{"summary": "Faster", "breaking": false, "verdict": "fix", "findings": [%s]}'


@pytest.mark.slow
@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_it_runs(run, repo, scripted, tmp_path, monkeypatch, example):
    def script(request, emit):
        Path(request.directory, "new.txt").touch()
        return SUMMARY % '{"file": "a.txt", "line": 1}'

    scripted.script = script
    for name in ("pytest", "ruff"):
        (tmp_path / name).write_text("#!/bin/sh\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    repo.git("clone", "-q", "--bare", ".", str(tmp_path / "remote"))
    repo.git("remote", "add", "origin", str(tmp_path / "remote"))
    (path := tmp_path / "example.yaml").write_text(example)
    result = run(path, approve_all=True, params={"since": "HEAD"} if "since:" in example else {})
    assert (result.error, len(result.outputs)) == (None, 1)
