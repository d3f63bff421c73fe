"""Starts Cursor's CLI. Written from its docs, and tested only against a stand-in."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from threadle import AgentInfo, AgentRequest, CliProvider, Launch, SessionReader
from threadle.agents.folder_trust import how_to_trust, is_trusted_folder
from threadle.agents.tool_rules import ToolRule
from threadle.errors import Missing
from threadle_cursor.hooks import hook_files
from threadle_cursor.permissions import config_dir, write_config
from threadle_cursor.stream import CursorStream

_MODES = ("agent", "ask", "plan")
_COMMAND_PREFIXES = ("/", "!", "&")
"""A slash command, a shell command, and a hand-over to a cloud agent."""


class Cursor(CliProvider):
    id = "cursor"
    meters_live = False
    rank = 40
    programs = ("cursor-agent",)
    install_hint = "Install Cursor's CLI from https://cursor.com/cli."
    minimum_version = "2026.01.01"
    update_hint = "Update it with `cursor-agent update`."
    needed_flags = (
        "-p --output-format --trust --workspace --mode --model --resume --force --sandbox "
        "--approve-mcps"
    )
    default_access = "edit"
    read_only_agents = frozenset({"ask", "plan"})

    def program(self) -> str | None:
        """Grok's CLI is named `agent` too. Cursor's is a link to its `cursor-agent`."""
        aliases = filter(None, (shutil.which("agent", path=each) for each in os.get_exec_path()))
        cursors = (each for each in aliases if Path(each).resolve().name == self.programs[0])
        found = shutil.which(self.programs[0]) or next(cursors, None)
        return found and str(Path(found).absolute())

    def check(self, request: AgentRequest) -> Iterable[str]:
        yield from super().check(request)
        if request.agent not in (None, "default", *_MODES):
            yield f'Cursor has no agent "{request.agent}". Choose one of: {", ".join(_MODES)}.'
        path = None if self.access(request) == "full" else next(hook_files(request.directory), None)
        # Not Cursor's own record of trust: our `--trust` makes one for every folder.
        if path and not is_trusted_folder(request.directory, request.settings):
            yield Missing(
                f"{path} may name hooks. Cursor would run them whatever the node's access, "
                f"and cannot be told not to. {how_to_trust(request.directory)} Otherwise "
                "remove them, or choose another provider."
            )

    def launch(self, request: AgentRequest) -> Launch:
        access = self.access(request)
        args = ["-p", "--output-format", "stream-json", "--trust", "--workspace", request.directory]
        if access == "read":
            args += ["--mode", "plan" if request.agent == "plan" else "ask"]
        if request.model:
            args += ["--model", request.model]
        if request.session:
            args += ["--resume", request.session]
        env, remarks = dict(os.environ), []
        if access == "full":
            args += ["--force", "--sandbox", "disabled", "--approve-mcps"]
        elif access or request.allowed_tools:
            folder = Path(request.folder, "cursor-config").absolute()
            allowed = [ToolRule.parse(rule) for rule in request.allowed_tools]
            remarks = write_config(folder, access, allowed, request.directory, request.scratch)
            env["CURSOR_CONFIG_DIR"] = str(folder)
        # It has no switch for literal input, and may trim a blank line away.
        is_command = request.prompt.lstrip().startswith(_COMMAND_PREFIXES)
        return Launch(args, "The request:\n" * is_command + request.prompt, env, remarks)

    def parser(self, request: AgentRequest) -> CursorStream:
        return CursorStream(request)

    def storage(self) -> str:
        return str(config_dir() / "chats")

    def open_command(self, session: str) -> list[str]:
        return [Path(self.program() or self.programs[0]).name, "--resume", session]

    def reader(self) -> SessionReader:
        from threadle_cursor.reader import CursorReader

        return CursorReader()

    async def agents(self, directory: str) -> list[AgentInfo]:
        return [AgentInfo(mode, "builtin", kind="mode") for mode in _MODES]

    async def models(self, directory: str) -> list[str]:
        return re.findall(r"^(\S+) - ", await self.ask("models"), re.M)
