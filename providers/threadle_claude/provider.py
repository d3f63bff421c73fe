"""Starts Claude Code, and asks it what it offers."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from threadle import (
    AgentInfo,
    AgentRequest,
    CliProvider,
    Launch,
    SandboxNeeds,
    SessionReader,
    StepError,
)
from threadle.agents.contract import AgentEvent
from threadle.agents.folder_trust import how_to_trust
from threadle.errors import Missing
from threadle.sdk.providers.agent_files import markdown_below
from threadle_claude.billing import billed
from threadle_claude.control import user_line
from threadle_claude.home import config_dir, settings_in_force
from threadle_claude.mcp_config import mcp_config
from threadle_claude.permissions import allows_skills, permission_flags
from threadle_claude.project_config import ProjectConfig, config_folders, documents
from threadle_claude.schemas import schema_flags
from threadle_claude.stream import ClaudeStream
from threadle_claude.trust import is_trusted, overruled_choices

_HEADLESS = ("-p", "--output-format", "stream-json", "--input-format", "stream-json", "--verbose")
_DEFAULT_AGENTS = (None, "default", "claude")
_BUILTIN_AGENTS = ("Plan", "Explore", "general-purpose")
_LEAST_BUDGET_USD = 1e-6
# Set when threadle is itself run by Claude Code. They would tie the call to that session.
_OUTER_SESSION = (
    "CLAUDECODE",
    "CLAUDE_CODE_CHILD_",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_MESSAGING_",
    "CLAUDE_CODE_SESSION_ATTENDED",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_SSE_PORT",
    "CLAUDE_PID",
)


class ClaudeCode(CliProvider):
    id = "claude-code"
    rank = 10
    programs = ("claude",)
    install_hint = "Install Claude Code with `npm install -g @anthropic-ai/claude-code`."
    minimum_version = "2.1.281"
    update_hint = "Update it with `claude update`."
    needed_flags = (
        "-p --output-format --verbose --include-partial-messages --model --agent --resume "
        "--fork-session --max-budget-usd --permission-mode --allowedTools --disallowedTools "
        "--json-schema --input-format --setting-sources"
    )
    read_only_agents = frozenset({"Plan", "Explore"})
    reports_dollars = True
    can_fork = True
    supports = frozenset({"effort", "system", "mcp_servers"})

    def check(self, request: AgentRequest) -> Iterable[str]:
        yield from super().check(request)
        contained = os.environ.get("IS_SANDBOX") == "1" or "CLAUDE_CODE_BUBBLEWRAP" in os.environ
        if (
            self.access(request) == "full"
            and os.geteuid() == 0
            and not (contained or request.sandboxed)
        ):
            yield Missing(
                'Claude Code refuses access "full" for root. Run as another user, or give '
                'access "edit" and name what else it needs in allowedTools.'
            )
        cause = next(overruled_choices(request.directory, request.agent), None)
        if cause and not self._trusts(request):
            yield Missing(
                f"{cause} {how_to_trust(request.directory)} Otherwise remove it, or choose "
                "another provider."
            )

    def left_out(self, request: AgentRequest) -> list[str]:
        project = self._restricted_config(request)
        return project.left_out if project else []

    async def prepare(self, request: AgentRequest) -> None:
        # With `--input-format`, Claude Code runs its default agent in place of an unknown one.
        if request.agent in (*_DEFAULT_AGENTS, *_BUILTIN_AGENTS) or _has_agent_file(request):
            return
        offers = await self._offers(request.directory, is_trusted=self._trusts(request))
        if request.agent not in (known := [agent["name"] for agent in offers["agents"]]):
            raise StepError(
                f'Claude Code has no agent "{request.agent}". Choose one of: {", ".join(known)}. '
                "An agent's file needs a name and a description in its front matter.",
                retry=False,
            )

    def launch(self, request: AgentRequest) -> Launch:
        args = [*_HEADLESS, "--include-partial-messages"]
        if request.model:
            args += ["--model", request.model]
        if request.agent not in _DEFAULT_AGENTS:
            args += ["--agent", str(request.agent)]
        if request.session:
            args += ["--resume", request.session, *(["--fork-session"] if request.fork else [])]
        if request.max_usd is not None:
            args += ["--max-budget-usd", f"{max(request.max_usd, _LEAST_BUDGET_USD):.6f}"]
        if request.scratch:
            args += ["--add-dir", request.scratch]
        if request.may_ask:
            args += ["--permission-prompt-tool", "stdio"]
        args += schema_flags(request.output_schema)
        args += permission_flags(self.access(request), request.allowed_tools, request.directory)
        if project := self._restricted_config(request):
            project.write(root := Path(request.folder, "project-config").absolute())
            args += ["--project-config-root", str(root)]
        env, payer = billed(
            {name: v for name, v in os.environ.items() if not name.startswith(_OUTER_SESSION)},
            [] if project else settings_in_force(request.directory),
            prefer_api=request.settings.get("claudeBilling") == "api",
        )
        remarks = [f"billing: {payer}"]
        if project:
            remarks.append(self.left_out_remark(project.left_out, request.directory))
        files = {}
        if request.effort:
            args += ["--effort", request.effort]
        if request.system:
            files["system.md"] = request.system.encode(errors="replace").decode()
            args += ["--append-system-prompt-file", f"{request.folder}/system.md"]
        if request.mcp_servers:
            files["mcp.json"], secrets = mcp_config(request.mcp_servers)
            args += ["--mcp-config", f"{request.folder}/mcp.json"]
            env = {**env, **secrets}
        prompt = json.dumps(user_line(request.prompt), ensure_ascii=False)
        return Launch(args, f"{prompt}\n", env, remarks, files, keeps_stdin_open=True)

    def _trusts(self, request: AgentRequest) -> bool:
        return (
            request.sandboxed
            or self.access(request) == "full"
            or is_trusted(request.directory, request.settings)
        )

    def _restricted_config(self, request: AgentRequest) -> ProjectConfig | None:
        """The project's config less what runs code, or None if the project's own files apply."""
        if self._trusts(request):
            return None
        skills = allows_skills(request.allowed_tools, request.directory)
        project = ProjectConfig(request.directory, allows_skills=skills)
        return project if project.left_out else None

    def parser(self, request: AgentRequest) -> ClaudeStream:
        return ClaudeStream(request)

    def read_store(self, request: AgentRequest, parser: ClaudeStream) -> Iterable[AgentEvent]:
        return parser.read_store()

    def sandbox_needs(self, request: AgentRequest) -> SandboxNeeds:
        from threadle_claude.sandbox import sandbox_needs

        return sandbox_needs(request)

    def storage(self) -> str:
        return str(config_dir() / "projects")

    def open_command(self, session: str) -> list[str]:
        return ["claude", "--resume", session]

    def reader(self) -> SessionReader:
        from threadle_claude.reader import ClaudeReader

        return ClaudeReader()

    async def agents(self, directory: str) -> list[AgentInfo]:
        from threadle.sdk.providers.agent_files import agent_files

        files = agent_files(directory, [".claude/agents"], [config_dir() / "agents"])
        by_name = {agent.name: agent for agent in files}
        is_whole = is_trusted(directory, {})
        offered = {
            agent["name"]: by_name.get(agent["name"])
            or AgentInfo(agent["name"], "builtin", model=agent.get("model", ""))
            for agent in (await self._offers(directory, is_trusted=is_whole))["agents"]
        }
        return list((offered if is_whole else offered | by_name).values())

    async def models(self, directory: str) -> list[str]:
        offers = await self._offers(directory, is_trusted=is_trusted(directory, {}))
        return [model["value"] for model in offers["models"]]

    async def _offers(self, directory: str, *, is_trusted: bool) -> dict[str, Any]:
        """What the CLI tells an SDK on connecting, which takes no model call."""
        hello = {"type": "control_request", "request_id": "1", "request": {"subtype": "initialize"}}
        args = [*_HEADLESS, *(() if is_trusted else ("--setting-sources", "user"))]
        output = await self.ask(*args, directory=directory, stdin=json.dumps(hello) + "\n")
        for line in output.split("\n"):
            match json.loads(line) if line.startswith("{") else None:
                case {"response": {"response": {"agents": _, "models": _} as offers}}:
                    return dict(offers)
        raise StepError("Claude Code did not list its agents and models. Update the CLI.")


def _has_agent_file(request: AgentRequest) -> bool:
    return any(
        agent.text("name") == request.agent and agent.text("description")
        for folder in [*config_folders(request.directory), config_dir()]
        for _, agent in documents(markdown_below(folder / "agents"))
    )
