"""The provider for an agent that the setting `acpAgents` names."""

from __future__ import annotations

import os
from pathlib import Path

from threadle import AgentRequest, Launch
from threadle_acp.provider import AcpProvider
from threadle_acp.settings import AcpAgent


def provider_for(name: str, agent: AcpAgent) -> AcpProvider:
    program, *args = agent.command
    stems = dict.fromkeys([Path(program).name, name])
    guessed = [form.format(stem) for stem in stems for form in (".{}", "{}.json", "{}.jsonc")]

    class Configured(AcpProvider):
        id = name
        rank = 200
        meters_live = False
        programs = (os.path.expanduser(program),)  # noqa: PTH111 (never raises)
        install_hint = f"Install it, or correct the setting acpAgents.{name}."
        login = program
        config_names = guessed if agent.project_config is None else agent.project_config

        def launch(self, request: AgentRequest) -> Launch:
            return self.launch_with(request, args, {**os.environ, **agent.env})

        # Its program may be `npx` or a script, which takes no flag that threadle knows.
        async def version(self) -> None:
            return None

        async def missing_flags(self) -> list[str]:
            return []

    return Configured()
