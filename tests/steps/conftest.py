import textwrap

import pytest

from tests.git.support import Repo, by_shell
from threadle import Answer


@pytest.fixture
def steps(tmp_path):
    """`steps(yaml, top)` saves a workflow with these steps, outside the project."""

    def save(text, top=""):
        body = textwrap.indent(textwrap.dedent(text), "  ")
        (path := tmp_path / "flow.yaml").write_text(f"name: Test\n{top}\nsteps:\n{body}\n")
        return path

    return save


@pytest.fixture
def repo(project, scripted):
    scripted.script = by_shell
    repo = Repo(project)
    repo.git("init", "-q", "-b", "main")
    repo.commit({"a.txt": "a\n", ".gitignore": "build/\n"})
    return repo


class User(list):
    """Pass it as `on_gate`. It lists the gates, and gives its `answers` in order, then approves."""

    def __init__(self):
        self.answers = []

    async def __call__(self, gate):
        self.append(gate)
        return self.answers.pop(0) if self.answers else Answer(True)


@pytest.fixture
def user():
    return User()
