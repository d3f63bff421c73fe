"""Installs from a git URL and an sdist. The wheel's is in tests/authors/test_fresh_venv.py."""

import os
import shutil
import subprocess
import sys
import tarfile
import zipfile

import pytest

from tests.checkout import BUNDLE, ROOT, copy_of_checkout
from tests.install.venvs import Venv

NPM = shutil.which("npm")
LITTER = ("node_modules", "__pycache__", ".cache", ".venv", ".pytest_cache", ".git")


@pytest.fixture
def venv(tmp_path):
    (venv := Venv(tmp_path / "venv")).borrow_dependencies()
    return venv


@pytest.fixture
def no_node(tmp_path):
    """A PATH that has only git."""
    (folder := tmp_path / "bin").mkdir()
    (folder / "git").symlink_to(shutil.which("git"))
    return str(folder)


def install(venv, source, **variables):
    venv.pip("install", "--no-deps", "--no-cache-dir", "--force-reinstall", source, **variables)
    assert venv.threadle("run", "hello-wire")["status"] == "done"


@pytest.mark.skipif(not NPM, reason="npm is not installed")
def test_from_a_git_url_without_npm_and_then_with_it(venv, no_node, tmp_path):
    repository = copy_of_checkout(tmp_path / "repository")
    git = ["git", "-C", repository, "-c", "user.name=a", "-c", "user.email=a@example.invalid"]
    for words in ("init -q", "add .", "commit -qm all"):
        subprocess.run([*git, *words.split()], check=True)
    url = f"git+{repository.as_uri()}"

    install(venv, url, PATH=no_node)
    with venv.serving() as before:
        assert not before.has_canvas()
        # As uv does when it installs the same package somewhere else.
        os.link(venv.site / "threadle/__init__.py", tmp_path / "linked")
        assert not before("GET health")["serverStale"]
        install(venv, url)
        assert before("GET health")["serverStale"]
    with venv.serving() as after:
        assert after.has_canvas()


@pytest.mark.skipif(not (ROOT / BUNDLE).exists(), reason="the canvas is not built")
def test_an_sdist_holds_no_litter_and_needs_no_node(venv, no_node, tmp_path):
    # uv builds below ~/.cache. No name of a folder above the sources may change what is built.
    checkout = copy_of_checkout(tmp_path / ".cache/dist/node_modules/checkout")
    for name in LITTER:
        (checkout / "threadle" / name).mkdir()
        (checkout / "threadle" / name / "litter.py").touch()
    build = [sys.executable, "-m", "hatchling", "build", "--directory", tmp_path]
    subprocess.run(build, cwd=checkout, env={"PATH": no_node}, check=True)
    shutil.rmtree(checkout)
    (sdist,), (wheel,) = tmp_path.glob("*.tar.gz"), tmp_path.glob("*.whl")
    with tarfile.open(sdist) as sources, zipfile.ZipFile(wheel) as packages:
        names = packages.namelist()
        assert [name for name in [*sources.getnames(), *names] if "litter" in name] == []
    tops = {name.partition("/")[0] for name in names if ".dist-info/" not in name}
    assert {f"{top}/py.typed" for top in tops} <= set(names)

    install(venv, sdist, PATH=no_node)
    with venv.serving() as server:
        assert server.has_canvas()
