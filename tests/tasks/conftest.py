import pytest

from tests.git.support import Repo


@pytest.fixture
def repo(real_cli, monkeypatch):
    """A project in which the real Claude Code works against the mock model."""
    monkeypatch.chdir(project := real_cli("claude-code").project)
    (repo := Repo(project)).commit({"a.txt": "a\n"})
    repo.git("branch", "-M", "main")
    return repo


@pytest.fixture
def do(repo, cli):
    """`do(title, script)` has the agent run that script, and gives the task's row."""

    def do(title, script, *flags):
        ran = cli("do", f"{title}\n[[shell:{script}]]", "--json", *flags)
        assert ran.out, ran.err
        return ran.json["tasks"][0] | {"log": ran.err, "code": ran.code}

    return do
