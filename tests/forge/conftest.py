import base64
from pathlib import Path

import pytest

from tests.forge.gitea import Hosted, running_gitea, serving
from tests.graphs import wait_for
from tests.tasks.conftest import repo  # noqa: F401


@pytest.fixture(scope="package")
def gitea(tmp_path_factory):
    with running_gitea(tmp_path_factory.mktemp("gitea")) as gitea:
        yield gitea


@pytest.fixture
def hosted(gitea, repo, monkeypatch):  # noqa: F811
    """The project's remote `origin`. `git` runs git there with the owner's token."""
    hosted, token = Hosted(gitea), gitea.tokens["owner"]
    hosted.header = f"Authorization: Basic {base64.b64encode(f'x:{token}'.encode()).decode()}"
    hosted.git = lambda *words: repo.git("-c", f"http.extraHeader={hosted.header}", *words)
    with serving(hosted.forward) as url:
        monkeypatch.setenv("GITEA_SERVER_URL", url)
        monkeypatch.setenv("GITEA_TOKEN", token)
        repo.git("remote", "add", "origin", f"{url}/{hosted.name}.git")
        hosted.git("push", "-q", "origin", "main")
        wait_for(lambda: not hosted("GET", "")["empty"])
        yield hosted


@pytest.fixture
def delivery(repo):  # noqa: F811
    """A workflow that pushes the branch `work`, opens a pull request, comments and reviews."""
    repo.git("switch", "-qc", "work")
    repo.commit({"b.txt": "b\n"})
    repo.git("switch", "-q", "main")
    Path("deliver.yaml").write_text(
        """
        steps:
          push: {push: work}
          pr: {open_pr: work, title: Add b}
          say: {comment: Hello, number: "{{ pr.number }}"}
          review:
            review_pr: "{{ pr.number }}"
            body: Fine
            comments: [{path: b.txt, line: 1, body: Here}, {path: a.txt, line: 9, body: There}]
        """
    )
    return "deliver.yaml"
