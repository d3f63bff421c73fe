"""The bundled Python workflows, the manual's, and their types."""

import subprocess
import sys
from pathlib import Path

import attrs
import pytest

import threadle
from tests.authors.packages import blocks_in
from tests.git.support import by_shell

pytestmark = pytest.mark.slow

PAGE = blocks_in((Path(__file__).parents[2] / "docs/python-workflows.md").read_text())
FILES = {block.title: block.code for block in PAGE if block.title}


def editing(script):
    return lambda request: by_shell(attrs.evolve(request, prompt=script), None)


def test_split_and_solve(repo, run_workflow):
    answers = {
        "task:\n\nwhole\n\nIf": {"parts": ["half", "three"]},
        "task:\n\nhalf\n\nIf": {"parts": ["one", "two"]},
        "task:\n\nthree\n\nIf": {"parts": []},
        "fails:": editing("rm broken; echo mended >> a.txt"),
        "this:\n\ntwo": editing("touch broken"),
        **{f"this:\n\n{n}": editing(f"echo {n} >> a.txt") for n in ("one", "three", "more")},
    }
    params = {"task": "whole", "test": "test ! -e broken"}
    result = run_workflow("split-and-solve", params=params, answers=answers, gates=["more", True])
    assert result.outputs == {"result": "- one\n- two\n- three"}
    assert repo.read("a.txt").split() == ["a", "one", "mended", "three", "more"]


@pytest.mark.parametrize("breaks_at", [1, 4, 6])
def test_bisect_and_explain(repo, run_workflow, scripted, breaks_at):
    commits = [repo.git("rev-parse", "HEAD")]
    for number in range(1, 7):
        repo.commit({"n": f"{number}\n", "a.txt": "broken\n" if number >= breaks_at else "fine\n"})
        commits.append(repo.git("rev-parse", "HEAD"))
    params = {"good": commits[0], "test": "! grep broken a.txt"}
    result = run_workflow("bisect-and-explain", params=params, answers=["Because."])
    assert result.outputs["result"] == f"The first bad commit is {commits[breaks_at]}.\n\nBecause."
    assert "+broken" in scripted.prompts[0]
    with pytest.raises(threadle.RunFailed, match="nothing to find"):
        run_workflow("bisect-and-explain", params={**params, "test": "true"})


@pytest.mark.parametrize(
    ("name", "params"),
    [("split-and-solve", {"task": "x"}), ("bisect-and-explain", {"good": "HEAD"})],
)
def test_a_dry_run_reaches_the_end(repo, run_workflow, name, params):
    assert run_workflow(name, params={**params, "test": "false"}, dry_run=True).outputs["result"]


def test_the_manuals_workflows_and_its_test_run(repo, run_workflow, cli):
    repo.commit({"src/app.py": "eval(input())\n"})
    repo.write({**FILES, "conftest.py": 'pytest_plugins = ["threadle.testing"]'})
    assert cli("run", "audit.py", "--param", "word=subprocess", "--dry-run").code == 0
    subprocess.run([sys.executable, "-B", "-m", "pytest", "-qp", "no:cacheprovider"], check=True)
    answers = [editing("echo 'x: int' >> src/app.py")]
    run_workflow("add_types.py", params={"test": "grep -q int src/app.py"}, answers=answers)
    assert repo.git("show", "types:src/app.py") == "eval(input())\nx: int"


def test_returns_gives_a_typed_value_under_mypy(project):
    slips = """
@threadle.workflow
def slips(flow: threadle.Flow) -> None:
    reveal_type(flow.agent("x", returns=Review).value.is_risky)
    reveal_type(flow.map(lambda n: flow.run("x", returns=list[int]).value, [1]))
    flow.agent("x", access="all")
"""
    Path("audit.py").write_text(FILES["audit.py"] + slips)
    root = Path(threadle.__file__).parent.parent
    cache = ["--cache-dir", str(root / ".mypy_cache/workflows")]
    argv = [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", *cache]
    said = subprocess.run([*argv, project / "audit.py"], cwd=root, capture_output=True, text=True)
    lines = said.stdout.replace("builtins.", "").splitlines()
    assert [line.partition("type is ")[2] for line in lines[:2]] == ['"bool"', '"list[list[int]]"']
    assert "Found 1 error" in lines[-1]
