"""Starts Gemini CLI, and asks it what it offers."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from threadle import AgentRequest, Launch, SandboxNeeds
from threadle.agents.contract import AgentEvent
from threadle_acp.provider import AcpProvider

if TYPE_CHECKING:
    from threadle_acp.gemini.reader import GeminiReader
    from threadle_acp.stream import AcpStream

# In plan mode it would describe its edits, make none, and end as if it were done.
_ALWAYS = {"deny": ["enter_plan_mode"]}
_READ = {
    "deny": ["enter_plan_mode", "write_file", "replace"],
    "ask_user": ["run_shell_command", "web_fetch", "mcp_*"],
}


class Gemini(AcpProvider):
    id = "gemini"
    rank = 50
    programs = ("gemini",)
    install_hint = "Install it with `npm install -g @google/gemini-cli`."
    minimum_version = "0.72.0"
    update_hint = "Update it with `npm install -g @google/gemini-cli@latest`."
    needed_flags = "--acp --model --approval-mode --admin-policy --include-directories"
    login = "gemini"
    config_names = (".gemini", ".env")

    def unstoppable_config(self, request: AgentRequest) -> list[Path]:
        """It can be told to leave all out, but then it starts no MCP server at all."""
        return self.untrusted_config(request) if request.mcp_servers else []

    def left_out(self, request: AgentRequest) -> list[str]:
        found = list(map(str, self.untrusted_config(request)))
        return found and [*found, "and with that GEMINI.md and all MCP servers"]

    def launch(self, request: AgentRequest) -> Launch:
        args = ["--acp", "--admin-policy", f"{request.folder}/policy.toml"]
        if request.access:
            args += ["--approval-mode", "yolo" if request.access == "full" else "default"]
        if request.model:
            args += ["--model", request.model]
        if request.scratch:
            args += ["--include-directories", request.scratch]
        # Its distrust also shuts out the user's own servers, so it is kept for where it matters.
        trust = json.dumps(not self.untrusted_config(request))
        policy = "".join(
            f'[[rule]]\ntoolName = {json.dumps(tools)}\ndecision = "{decision}"\npriority = 999\n'
            for decision, tools in (_READ if request.access == "read" else _ALWAYS).items()
        )
        env = {**os.environ, "GEMINI_CLI_TRUST_WORKSPACE": trust}
        return self.launch_with(request, args, env, {"policy.toml": policy})

    def sandbox_needs(self, request: AgentRequest) -> SandboxNeeds:
        from threadle_acp.gemini.sandbox import sandbox_needs

        return sandbox_needs(request)

    def stream_class(self) -> type[AcpStream]:
        from threadle_acp.gemini.stream import GeminiStream

        return GeminiStream

    def read_store(self, request: AgentRequest, parser: AcpStream) -> Iterable[AgentEvent]:
        reader = self.reader()
        parser.meter.read(reader, reader.family(parser.handshake.session), parser.ended_at)
        return parser.meter.spent()

    def reader(self) -> GeminiReader:
        from threadle_acp.gemini.reader import GeminiReader

        return GeminiReader()

    def storage(self) -> str:
        return str(self.reader().folders()[0])

    def open_command(self, session: str) -> list[str]:
        return ["gemini", "--resume", session]

    async def models(self, directory: str) -> list[str]:
        return re.findall(r"^(\S+) \(.*\)$", await self.ask("--list-models"), re.M)
