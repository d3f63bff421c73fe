"""Starts opencode, and asks it what it offers."""

from __future__ import annotations

import contextlib
import random
import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from threadle import (
    AgentInfo,
    AgentRequest,
    CliProvider,
    Emit,
    Launch,
    Said,
    SandboxNeeds,
    SessionReader,
    StepError,
)
from threadle.agents.contract import AgentEvent
from threadle.agents.folder_trust import how_to_trust, is_trusted_folder
from threadle.agents.tool_rules import ToolRule
from threadle.errors import Missing
from threadle_opencode import project_files, store
from threadle_opencode.harmless_config import HarmlessConfig
from threadle_opencode.inline_config import call_environment
from threadle_opencode.permissions import Rules, permission_rules
from threadle_opencode.relayed import RELAY, RelayedStream, first_line
from threadle_opencode.step_limit import step_limit, user_folder
from threadle_opencode.stream import OpencodeStream, StartCollided

_RESTARTS = 4
# Only at this level does the log show that a request has been sent.
_LOGGING = ("--print-logs", "--log-level", "INFO")
_DEFAULT_AGENTS = (None, "default")
_BUILTIN_AGENTS = ("build", "plan")
_INTERNAL_AGENTS = ("compaction", "summary", "title")


class Opencode(CliProvider):
    id = "opencode"
    rank = 20
    programs = ("opencode",)
    install_hint = "Install it with `npm install -g opencode-ai`."
    minimum_version = "1.18.33"
    update_hint = "Update it with `opencode upgrade`."
    help_args = ("run", "--help")
    needed_flags = (
        "--format --dir --title --print-logs --log-level --agent --model --session --fork --auto"
    )
    default_access = "edit"
    read_only_agents = frozenset({"plan"})
    reports_dollars = True
    can_fork = True
    supports = frozenset({"effort", "system", "mcp_servers"})
    sessions_can_move = False

    def check(self, request: AgentRequest) -> Iterable[str]:
        yield from super().check(request)
        if request.model and "/" not in request.model:
            yield (
                f'opencode names a model as provider/model, not "{request.model}". '
                "Choose one that `threadle models` lists."
            )
        directory = _directory(request)
        if not self._trusts(request, directory) and (why := self._needs_trust(request, directory)):
            yield Missing(
                f"{why} {how_to_trust(directory)} Otherwise remove it, or choose another provider."
            )

    def left_out(self, request: AgentRequest) -> list[str]:
        directory = _directory(request)
        project = None if self._trusts(request, directory) else _harmless_config(directory)
        return project.left_out if project else []

    def _needs_trust(self, request: AgentRequest, directory: str) -> str | None:
        for cause in project_files.unstoppable(directory):
            return (
                f"{cause}. opencode would obey it whatever the node's access, and cannot be told "
                "not to."
            )
        if project := _harmless_config(directory):
            if request.agent in project.left_out_agents:
                return f"{project.left_out_agents[request.agent]} cannot be read safely."
            for cause in project.overruled_choices(request, self._agent(request)):
                return (
                    f"{cause}. That could send your secrets elsewhere, and without it the call "
                    "would not run as the project intends."
                )
        return None

    async def call(self, request: AgentRequest, emit: Emit) -> str:
        # Processes that start together race to create or migrate the database.
        folder = Path(request.folder)
        for attempt in range(0 if (folder / "stdout").exists() else _RESTARTS):
            try:
                return await super().call(request, emit)
            except StartCollided:
                emit(Said("meta", "opencode's database was busy as it started — starting it again"))
                shutil.rmtree(folder)
                import trio

                await trio.sleep(attempt * random.random())
        return await super().call(request, emit)

    async def prepare(self, request: AgentRequest) -> None:
        # Giving rules to an agent that does not exist would create it, with no prompt.
        if request.agent in (*_DEFAULT_AGENTS, *_BUILTIN_AGENTS) or not self._rules(request)[0]:
            return
        directory = _directory(request)
        if self._trusts(request, directory):
            has_file, ask = request.agent in _agent_files(directory), self._agents
        else:
            project = _harmless_config(directory)
            in_project = project.agent_sources if project else {}
            has_file, ask = request.agent in {*in_project, *_agent_files("/")}, self.agents
        if has_file:
            return
        if request.agent not in (known := [agent.name for agent in await ask(directory)]):
            raise StepError(
                f'opencode has no agent "{request.agent}". Choose one of: {", ".join(known)}.',
                retry=False,
            )

    def launch(self, request: AgentRequest) -> Launch:
        rules, remarks = self._rules(request)
        directory = _directory(request)
        if Path(directory).resolve() != Path(request.directory).resolve():
            remarks.append(f"opencode continues this session where it began, in {directory}")
        title = "".join(filter(str.isprintable, request.title)).lstrip("- ") or "threadle"
        agent = self._agent(request)
        project = None if self._trusts(request, directory) else _harmless_config(directory)
        if project and project.left_out:
            remarks.append(self.left_out_remark(project.left_out, directory))
        config = project.config if project else None
        env, files = call_environment(request, agent, rules, config)
        if request.may_ask:
            stdin = first_line(request, directory, title, agent)
            args = ["serve", *_LOGGING]
            return Launch(args, stdin, env, remarks, files, keeps_stdin_open=True, runs_under=RELAY)
        args = ["run", "--format", "json", "--dir", directory, "--title", title, *_LOGGING]
        if agent:
            args += ["--agent", agent]
        if request.model:
            args += ["--model", request.model]
        if request.effort:
            args += ["--variant", request.effort]
        if request.session:
            args += ["--session", request.session, *(["--fork"] if request.fork else [])]
        if self.access(request) in ("edit", "full"):
            args.append("--auto")
        return Launch(args, request.prompt, env, remarks, files)

    def parser(self, request: AgentRequest) -> OpencodeStream:
        project = _harmless_config(_directory(request))
        limit = step_limit(self._agent(request), project.config if project else {})
        if request.may_ask:
            return RelayedStream(request, limit, self.access(request))
        return OpencodeStream(request, limit)

    def read_store(self, request: AgentRequest, parser: OpencodeStream) -> Iterable[AgentEvent]:
        if not parser.session:
            return ()
        try:
            responses = store.responses(
                store.database_of(request), parser.session, request.started, parser.ended_at
            )
        except store.Unreadable as error:
            return parser.miss_store(str(error))
        return parser.feed_store(responses)

    def sandbox_needs(self, request: AgentRequest) -> SandboxNeeds:
        from threadle_opencode.sandbox import sandbox_needs

        return sandbox_needs(request)

    def storage(self) -> str:
        return str(store.database())

    def open_command(self, session: str) -> list[str]:
        return ["opencode", "--session", session]

    def reader(self) -> SessionReader:
        from threadle_opencode.reader import OpencodeReader

        return OpencodeReader()

    async def agents(self, directory: str) -> list[AgentInfo]:
        """Opening a project must not run its code, so opencode is asked outside it."""
        found = {agent.name: agent for agent in await self._agents("/")}
        if project := _harmless_config(directory):
            for name, source in project.agent_sources.items():
                fields = project.config["agent"][name]
                kind = fields.get("mode") or (found[name].kind if name in found else "all")
                model = str(fields.get("model", ""))
                found[name] = AgentInfo(name, str(source), "project", str(kind), model)
                if fields.get("disable") or name in _INTERNAL_AGENTS:
                    del found[name]
        return list(found.values())

    async def _agents(self, directory: str) -> list[AgentInfo]:
        listing = await self.ask("agent", "list", directory=directory)
        files = _agent_files(directory)
        return [
            files.get(name, AgentInfo(name, "builtin"))._replace(kind=kind)
            for name, kind in re.findall(r"^(\S.*) \((primary|all|subagent)\)$", listing, re.M)
            if name not in _INTERNAL_AGENTS
        ]

    async def models(self, directory: str) -> list[str]:
        listed = re.findall(r"^\S+/\S+$", await self.ask("models"), re.M)
        project = _harmless_config(directory)
        return list(dict.fromkeys([*listed, *(project.models if project else ())]))

    def _agent(self, request: AgentRequest) -> str | None:
        if request.agent not in _DEFAULT_AGENTS:
            return request.agent
        # An agent's own rules beat the general ones, so ours need an agent that we can name.
        return None if self.access(request) in (None, "full") else "build"

    def _trusts(self, request: AgentRequest, directory: str) -> bool:
        return (
            request.sandboxed
            or self.access(request) == "full"
            or is_trusted_folder(directory, request.settings)
        )

    def _rules(self, request: AgentRequest) -> tuple[Rules, list[str]]:
        allowed = [ToolRule.parse(rule) for rule in request.allowed_tools]
        return permission_rules(self.access(request), allowed, request.scratch, request.may_ask)


def _directory(request: AgentRequest) -> str:
    """Resumed anywhere but where it began, a session does its work, prints nothing and hangs."""
    with contextlib.suppress(store.Unreadable, UnicodeEncodeError):
        if began := request.session and store.session_directory(
            store.database_of(request), request.session
        ):
            return began
    return request.directory


def _harmless_config(directory: str) -> HarmlessConfig | None:
    """None if the project has no config to leave out."""
    return HarmlessConfig(directory) if project_files.has_config(directory) else None


def _agent_files(directory: str) -> dict[str, AgentInfo]:
    from threadle.sdk.providers.agent_files import agent_files

    user = user_folder()
    found = agent_files(
        directory, [".opencode/agents", ".opencode/agent"], [user / "agents", user / "agent"]
    )
    return {agent.name: agent for agent in found}
