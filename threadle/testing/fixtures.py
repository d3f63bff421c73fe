"""pytest fixtures. None of them touches your own config dir."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest

from threadle.actions.targets import TargetName
from threadle.api import run
from threadle.app import App
from threadle.engine.result import RunResult
from threadle.registry import Registry
from threadle.testing.answers import Script, agent_script, gate_script
from threadle.testing.mock_model import MockModel
from threadle.testing.scripted import ScriptedProvider


@pytest.fixture
def threadle_home(
    tmp_path_factory: pytest.TempPathFactory, monkeypatch: pytest.MonkeyPatch
) -> Path:
    """A config dir that does not exist yet, for this process and its children."""
    home = tmp_path_factory.mktemp("threadle") / "config"
    monkeypatch.setenv("THREADLE_CONFIG_DIR", str(home))
    monkeypatch.delenv("THREADLE_URL", raising=False)
    # A job that runs these tests is not to be charged for their made-up calls.
    monkeypatch.setenv("THREADLE_PARENT_JOB", "")
    return home


@pytest.fixture
def scripted() -> ScriptedProvider:
    return ScriptedProvider()


@pytest.fixture
def threadle_app(threadle_home: Path, scripted: ScriptedProvider) -> App:
    """An app for `threadle.run(…, app=threadle_app)`. The provider `auto` is `scripted` here."""
    return App(threadle_home, Registry({"scripted": scripted}))


@pytest.fixture
def run_workflow(threadle_app: App, scripted: ScriptedProvider) -> Callable[..., RunResult]:
    """`run_workflow(target, answers=…, gates=…, **arguments)` runs it with no real agent."""

    def run_workflow(
        target: TargetName, *, answers: Script = (), gates: Script | None = None, **arguments: Any
    ) -> RunResult:
        scripted.script = agent_script(answers)
        gated = {"approve_all": True} if gates is None else {"on_gate": gate_script(gates)}
        fixed: dict[str, Any] = {"app": threadle_app, "provider": scripted.id, "model": "default"}
        return run(target, **{**fixed, **gated, **arguments})

    return run_workflow


@pytest.fixture
def replay(threadle_home: Path) -> Callable[..., RunResult]:
    """`replay(target, recording, **arguments)` runs a graph on what `threadle record` wrote."""

    def replay(target: TargetName, recording: str | Path, **arguments: Any) -> RunResult:
        return run(target, replay=recording, **{"approve_all": True, **arguments})

    return replay


@pytest.fixture
def mock_model() -> Iterator[MockModel]:
    with MockModel() as model:
        yield model
