"""Which folders the user has trusted."""

import subprocess
from pathlib import Path

import pytest

from tests.providers.calls import write
from threadle import Refused
from threadle.agents.folder_trust import foreign_folders, how_to_trust, is_trusted_folder


def trusted(directory, answers):
    folders = {str(folder): answer for folder, answer in answers.items()}
    return is_trusted_folder(str(directory), {"trustedFolders": folders})


def test_the_nearest_entry_decides(tmp_path):
    answers = {tmp_path / "code": True, tmp_path / "code/clones": False, "~/own": True}
    assert trusted(tmp_path / "code/mine/src", answers)
    assert trusted(Path.home() / "own", answers)
    assert not trusted(tmp_path / "code/clones/theirs", answers)
    assert not trusted(tmp_path / "code-too", answers)


def test_a_link_out_of_a_trusted_folder_is_not_trusted(tmp_path):
    (tmp_path / "code").mkdir()
    (tmp_path / "code/link").symlink_to(tmp_path / "theirs")
    assert not trusted(tmp_path / "code/link", {tmp_path / "code": True})


def test_a_relative_entry_is_refused(tmp_path):
    with pytest.raises(Refused, match="must be a path that begins with /"):
        trusted(tmp_path, {".": True})


def test_a_worktree_is_as_its_repository_but_a_claim_to_be_one_is_not(tmp_path):
    script = (
        "git init -q 'my repo' && cd 'my repo' && git -c user.name=t -c user.email=t@example.com"
    )
    script += " commit -q --allow-empty -m first && git worktree add -q ../tree"
    subprocess.run(["sh", "-c", script], cwd=tmp_path, check=True)
    repository, tree, fake = tmp_path / "my repo", tmp_path / "tree", tmp_path / "fake"
    assert trusted(tree, {repository: True})
    assert not trusted(tree, {tmp_path: True, repository: False})
    assert f"`threadle config 'trustedFolders.{repository}' true`" in how_to_trust(str(tree))

    write(fake / ".git", "gitdir: record")
    write(fake / "record/gitdir", "../.git")
    write(fake / "record/commondir", f"{repository}/.git")
    assert not trusted(fake, {repository: True})


def test_the_home_folder_is_the_users_own():
    home = Path.home().resolve()
    assert foreign_folders(str(home / "a/b")) == [home / "a/b", home / "a", *home.parents]
