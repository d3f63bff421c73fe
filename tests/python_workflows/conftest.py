import textwrap
from pathlib import Path

import pytest

import threadle
from tests.git.support import Repo, by_shell


@pytest.fixture
def resume(threadle_app):
    def resume(result, **arguments):
        return threadle.resume(result.job_id, **{"app": threadle_app, "check": False, **arguments})

    return resume


@pytest.fixture
def written():
    """Writes a file that has imported threadle."""

    def written(source, name="work.py"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text("import threadle\n" + textwrap.dedent(source))
        return name

    return written


@pytest.fixture
def repo(project, scripted):
    """The project is a repository, and agents run their prompts as shell scripts."""
    repo = Repo(project)
    repo.git("init", "-qb", "main")
    repo.git("config", "user.name", "Tester")
    repo.git("config", "user.email", "tester@example.com")
    repo.commit({"a.txt": "a\n", "b.txt": "b\n"})
    scripted.script = by_shell
    return repo
