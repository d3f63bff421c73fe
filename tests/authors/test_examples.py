import ast
import subprocess
import sys

import pytest

from tests.authors.packages import EXAMPLES, asks_for_threadle, project_of

pytestmark = pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)


def test_its_own_tests_pass(example, site, monkeypatch, tmp_path):
    project = project_of(example)
    site.declare(project["name"], project["entry-points"]["threadle"])
    monkeypatch.setenv("PYTHONPATH", str(example), prepend=":")
    argv = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", f"--basetemp={tmp_path}"]
    done = subprocess.run(argv, cwd=example, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_pip_is_not_sent_for_threadle(example):
    assert not asks_for_threadle(example)


def test_it_imports_only_public_names(example):
    imported = {
        line.module
        for path in example.glob("threadle_*/*.py")
        for line in ast.walk(ast.parse(path.read_text()))
        if isinstance(line, ast.ImportFrom)
    }
    ours = {name for name in imported if name.startswith("threadle")}
    own = example.name.replace("-", "_")
    assert {name for name in ours if not name.startswith(own)} == {"threadle"}
