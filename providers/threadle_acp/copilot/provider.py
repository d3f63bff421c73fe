"""Starts Copilot CLI, and asks it what it offers."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from threadle import AgentRequest, Launch, SandboxNeeds
from threadle.agents.contract import AgentEvent
from threadle.agents.folder_trust import trust_in
from threadle.graph.json_file import parse_jsonc_object
from threadle_acp.mcp_servers import server_list
from threadle_acp.provider import AcpProvider

if TYPE_CHECKING:
    from threadle_acp.copilot.reader import CopilotReader
    from threadle_acp.copilot.stream import CopilotStream

_SETTINGS = (
    *(".github/copilot/settings.json", ".github/copilot/settings.local.json"),
    *(".github/copilot/config.json", ".claude/settings.json", ".claude/settings.local.json"),
)
_INSTRUCTIONS = "COPILOT_CUSTOM_INSTRUCTIONS_DIRS"
_ACTIVE_KEYS = ("hooks", "enabledPlugins")
_SERVERS = (".mcp.json", ".github/mcp.json")


class Copilot(AcpProvider):
    id = "copilot"
    rank = 60
    programs = ("copilot",)
    install_hint = "Install it with `npm install -g @github/copilot`."
    minimum_version = "1.0.102"
    update_hint = "Update it with `copilot update`."
    needed_flags = "--acp --model --allow-all --allow-tool --deny-tool --reasoning-effort"
    supports = frozenset({"effort", "system", "mcp_servers"})
    login = "copilot login"
    config_names = (
        ".github/hooks",
        ".github/extensions",
        ".github/lsp.json",
        *_SETTINGS,
        *_SERVERS,
    )

    def unstoppable_config(self, request: AgentRequest) -> list[Path]:
        """In this mode it runs the hooks of any folder, and the servers of one that it trusts."""
        is_distrusted = trust_in(request.directory, request.settings) is False
        return [
            path
            for path in self.untrusted_config(request)
            if (is_distrusted if str(path).endswith(_SERVERS) else _may_start_programs(path))
        ]

    def launch(self, request: AgentRequest) -> Launch:
        args, env = ["--acp"], dict(os.environ)
        if request.access:
            # Exactly "true" also trusts the folder.
            env["COPILOT_ALLOW_ALL"] = "true" if request.access == "full" else "false"
        if request.access in ("full", "read"):
            args += ["--allow-all" if request.access == "full" else "--deny-tool=write"]
        if request.model:
            args += ["--model", request.model]
        if request.effort:
            args += ["--reasoning-effort", request.effort]
        files = {}
        if request.system:
            files["threadle.instructions.md"] = request.system.encode(errors="replace").decode()
            env[_INSTRUCTIONS] = ",".join(filter(None, [env.get(_INSTRUCTIONS), request.folder]))
        if servers := server_list(request)[0]:
            # Through the protocol, it takes no server that is a program.
            named = {each["name"]: {**each, "env": {}, "tools": ["*"]} for each in servers}
            args += ["--additional-mcp-config", json.dumps({"mcpServers": named})]
        # Its requests do not say which server a tool is of.
        for rule in request.allowed_tools:
            if found := re.fullmatch(r"mcp__([\w.-]+?)(?:__(?:\*|([\w.-]+)))?", rule.strip()):
                args += [f"--allow-tool={found[1]}" + (f"({found[2]})" if found[2] else "")]
        return self.launch_with(request, args, env, files)

    def sandbox_needs(self, request: AgentRequest) -> SandboxNeeds:
        from threadle_acp.copilot.sandbox import sandbox_needs

        return sandbox_needs(request)

    def parser(self, request: AgentRequest) -> CopilotStream:
        from threadle_acp.copilot.stream import CopilotStream

        return CopilotStream(request, self.id, self.login, self.config_names, servers=[])

    def read_store(self, request: AgentRequest, parser: CopilotStream) -> Iterable[AgentEvent]:
        from threadle_acp.copilot.records import ending_of

        reader = self.reader()
        if source := reader.source(parser.handshake.session):
            parser.meter.read(reader, [source], parser.ended_at)
            if parser.finished:
                parser.stored = ending_of(source, request.started, parser.ended_at)
        return parser.meter.spent()

    def reader(self) -> CopilotReader:
        from threadle_acp.copilot.reader import CopilotReader

        return CopilotReader()

    def storage(self) -> str:
        return str(self.reader().folders()[0])

    def open_command(self, session: str) -> list[str]:
        return ["copilot", f"--resume={session}"]

    async def models(self, directory: str) -> list[str]:
        listed = (await self.ask("help", "config")).partition("`model`:")[2].partition("\n\n")[0]
        return re.findall(r'^ +- "(\S+)"$', listed, re.M)


def _may_start_programs(path: Path) -> bool:
    if not str(path).endswith(_SETTINGS):
        return True
    try:
        return any(map(parse_jsonc_object(path.read_text("utf-8-sig")).get, _ACTIVE_KEYS))
    except (OSError, ValueError):
        return True  # Copilot may make more of it.
