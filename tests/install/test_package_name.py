"""The package named threadle on PyPI is a stranger's, so nothing may tell anyone to install it."""

import re
import shutil
import subprocess

import pytest

from tests.checkout import ROOT

INSTALLER = r"\b(?:pip3? (?:install|download)|pipx (?:install|run)|uvx|(?:uv|poetry|pdm) add|uv tool (?:install|run))"  # noqa: E501
NAME = r"""["'`]?threadle(?![\w./-]| @)"""
BY_NAME = re.compile(
    rf"{INSTALLER}(?: +(?:-[\w-]+|['\"]?[\w\[\]<>=.]+['\"]?(?= )))*? +{NAME}"
    rf"|--(?:with|from)[ =]{NAME}|\bthreadle\[[a-z,]+\](?! @)"
    rf"|dependencies *= *\[[^\]]*{NAME}"
)


@pytest.mark.parametrize(
    ("text", "is_by_name"),
    [
        ("pip install 'threadle[dask]'", True),
        ("python -m pip install -U pytest threadle", True),
        ("uv tool install threadle==0.1", True),
        ("uvx threadle run hello-wire", True),
        ('dependencies = [\n  "attrs",\n  "threadle>=0.1",\n]', True),
        ("pip install '.[dask]'   # in a clone of threadle", False),
        ("pip install ./threadle threadle-clip", False),
        ("pipx inject threadle distributed", False),
    ],
)
def test_the_pattern(text, is_by_name):
    assert bool(BY_NAME.search(text)) == is_by_name


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this is not a git checkout")
def test_no_file_installs_the_package_by_its_name():
    listed = subprocess.check_output([shutil.which("git"), "ls-files", "-z"], cwd=ROOT, text=True)
    paths = [ROOT / name for name in listed.split("\0") if not name.endswith("package_name.py")]
    texts = {path: path.read_text(errors="replace") for path in paths if path.is_file()}
    assert {path: found for path, text in texts.items() if (found := BY_NAME.findall(text))} == {}
