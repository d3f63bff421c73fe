"""What all providers that speak the Agent Client Protocol share."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from threadle import AgentRequest, CliProvider, Launch
from threadle.agents.folder_trust import foreign_folders, how_to_trust, is_trusted_folder
from threadle.errors import Missing

if TYPE_CHECKING:
    from threadle_acp.stream import AcpStream


class AcpProvider(CliProvider):
    sessions_can_move = False
    supports = frozenset({"mcp_servers"})
    config_names: ClassVar[Sequence[str]]
    """The files and folders of a project from which it may start programs, or be redirected."""
    login: ClassVar[str]
    """The command that signs in."""
    has_agents: ClassVar[bool] = False

    def check(self, request: AgentRequest) -> Iterable[str]:
        yield from super().check(request)
        if self.named_agent(request) and not self.has_agents:
            yield (
                f'{self.id} has no agents, so it cannot be "{request.agent}". '
                'Use the agent "default", and put the role in the prompt.'
            )
        for server in request.mcp_servers:
            if server.transport != "stdio":
                yield (
                    f"{self.id} can be given only MCP servers that are programs, and "
                    f'"{server.name}" is an address. Add it to the config of the CLI.'
                )
        if unstoppable := self.unstoppable_config(request):
            yield Missing(
                f"{unstoppable[0]} may start programs. {self.id} would run them whatever the "
                f"node's access, and cannot be told not to. {how_to_trust(request.directory)} "
                "Otherwise choose another provider."
            )

    def named_agent(self, request: AgentRequest) -> str | None:
        return None if request.agent in (self.id, "default", "agent") else request.agent

    def is_trusted(self, request: AgentRequest) -> bool:
        is_harmless = request.access == "full" or request.sandboxed
        return is_harmless or is_trusted_folder(request.directory, request.settings)

    def untrusted_config(self, request: AgentRequest) -> list[Path]:
        folders = () if self.is_trusted(request) else foreign_folders(request.directory)
        places = (folder / name for folder in folders for name in self.config_names)
        return list(filter(os.path.lexists, places))

    def unstoppable_config(self, request: AgentRequest) -> list[Path]:
        """What it would load from a folder that the user has not trusted."""
        return self.untrusted_config(request)

    def stream_class(self) -> type[AcpStream]:
        from threadle_acp.stream import AcpStream

        return AcpStream

    def parser(self, request: AgentRequest) -> AcpStream:
        from threadle_acp.mcp_servers import servers_of_call

        servers = servers_of_call(request)
        return self.stream_class()(request, self.id, self.login, self.config_names, servers)

    def launch_with(
        self,
        request: AgentRequest,
        args: Sequence[str],
        env: Mapping[str, str],
        files: Mapping[str, str] | None = None,
    ) -> Launch:
        from threadle_acp.mcp_servers import FILE, server_list
        from threadle_acp.session import INITIALIZE

        servers, secrets = server_list(request)
        files = {**(files or {}), FILE: json.dumps(servers)}
        first = f"{json.dumps(INITIALIZE)}\n"
        return Launch(args, first, {**env, **secrets}, files=files, keeps_stdin_open=True)
