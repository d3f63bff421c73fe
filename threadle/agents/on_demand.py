"""What the engine is given for agents. A run that has none loads no more of this package."""

from __future__ import annotations

from collections.abc import Callable

from threadle.engine.preflight import Preflight
from threadle.engine.run import Agents, Run


def choose_agents(preflight: Preflight) -> None:
    from threadle.agents import choice

    choice.choose_agents(preflight)


def make_agents(run: Run, is_watched: Callable[[], bool] = lambda: False) -> Agents:
    from threadle.agents.runner import AgentRunner

    return AgentRunner(run, is_watched)
