"""Fixtures that run the real agent CLIs against the mock model, or stand-ins for them."""

import os
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.providers.calls import Call, StandIn
from threadle.testing.real_clis import MODELS, PROGRAMS, scratch_environment

INSTALLED = Path(__file__).parent.parent / ".cache/agent-clis/bin"
OLDEST = INSTALLED.parent / "oldest/bin"
# Taken at import, before any fixture narrows PATH.
SEARCH_PATH = f"{INSTALLED}{os.pathsep}{os.environ['PATH']}"
KEPT = ("THREADLE_", "PYTEST_", "PYTHON", "COVERAGE_")


class RealCli(NamedTuple):
    provider: str
    model: str
    project: Path
    """An empty git repository."""
    home: Path


@pytest.fixture
def real_cli(mock_model, monkeypatch, tmp_path_factory):
    """`real_cli("codex")` puts that CLI on PATH and points os.environ at the mock model.

    Call it again to add another CLI: they share one home and one project. With `oldest`, it is
    the oldest version that threadle accepts.
    """
    root = tmp_path_factory.mktemp("cli")
    programs, project = root / "bin", root / "project"

    def enter():
        programs.mkdir()
        # Codex's launcher needs node; its folder may hold agent CLIs that nobody asked for.
        if node := shutil.which("node", path=SEARCH_PATH):
            (programs / "node").symlink_to(node)
        path = f"{programs}{os.pathsep}{os.defpath}"
        for name in [name for name in os.environ if not name.startswith(KEPT)]:
            monkeypatch.delenv(name)
        for name, value in scratch_environment(root, mock_model.url, path).items():
            monkeypatch.setenv(name, value)
        # Copilot would unpack 230 MB into each test's home.
        monkeypatch.setenv("COPILOT_PKG_CACHE_HOME", str(INSTALLED.parent / "acp/unpacked"))
        subprocess.run(["git", "init", "-q", "-b", "main", project], check=True)

    def use(provider, oldest=False):
        name = PROGRAMS[provider]
        found = shutil.which(name, path=OLDEST if oldest else SEARCH_PATH)
        if not found:
            pytest.skip(f"{name} is not installed: run scripts/install-agent-clis")
        if not programs.exists():
            enter()
        if not (programs / name).exists():
            (programs / name).symlink_to(found)
        return RealCli(provider, MODELS[provider], project, root / "home")

    return use


@pytest.fixture
def played(tmp_path, monkeypatch):
    """`played(provider, steps, ...)` gives a call whose CLI is a stand-in, found as `call.cli`."""
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC", "CLAUDE", "CODEX", "CURSOR", "OPENCODE", "XDG")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.defpath}")
    (tmp_path / "project").mkdir()

    def make(provider, steps, *prompt, **fields):
        call = Call(provider, tmp_path / "project", *prompt, **fields)
        call.cli = StandIn(tmp_path / "bin", provider.programs[0], steps)
        return call

    return make
