"""Starts Codex, and asks it what it offers."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable

from threadle import (
    AgentInfo,
    AgentRequest,
    CliProvider,
    Launch,
    SandboxNeeds,
    SessionReader,
    StepError,
    UnknownSession,
)
from threadle.agents.contract import AgentEvent
from threadle.graph.node_type import Access
from threadle.sdk.providers.strict_schemas import is_strict
from threadle_codex.app_server import AppServerStream, opening_lines
from threadle_codex.mentions import mention_flags
from threadle_codex.options import option_flags
from threadle_codex.project_config import project_flags
from threadle_codex.rollouts import sessions_dir
from threadle_codex.stream import CodexStream

_DEFAULT_AGENTS = (None, "codex", "default", "agent")
_TWO_WAY = (
    "--config=features.default_mode_request_user_input=true",
    # Otherwise a message cuts off the response under way, whose cost is then never reported.
    "--config=features.instant_interrupt=false",
    "--config=suppress_unstable_features_warning=true",
)
_SANDBOXES = {
    # A user's "allow" rule runs its command outside the sandbox.
    "read": ("-s", "read-only", "--ignore-rules"),
    "ask": ("-s", "read-only"),
    "edit": ("-s", "workspace-write"),
    "full": ("-s", "danger-full-access"),
}


class Codex(CliProvider):
    id = "codex"
    rank = 30
    programs = ("codex",)
    install_hint = "Install it with `npm install -g @openai/codex`."
    minimum_version = "0.169.0"
    update_hint = "Update it with `npm install -g @openai/codex@latest`."
    help_args = ("exec", "--help")
    needed_flags = "--json --skip-git-repo-check -c --cd -s --ignore-rules --model --output-schema"
    can_fork = True
    supports = frozenset({"effort", "system", "mcp_servers"})

    def check(self, request: AgentRequest) -> Iterable[str]:
        yield from super().check(request)
        for server in (each for each in request.mcp_servers if each.transport == "sse"):
            yield f'Codex cannot reach the MCP server "{server.name}" over SSE. Use HTTP.'
        if request.agent not in _DEFAULT_AGENTS:
            yield (
                f'Codex has no agents, so it cannot be "{request.agent}". '
                'Use the agent "codex", and put the role in the prompt.'
            )

    async def prepare(self, request: AgentRequest) -> None:
        # Codex takes other text for a thread's name, and begins a new thread if none has it.
        if request.session and not re.fullmatch(r"[\da-f]{8}(-[\da-f]+){4}", request.session):
            raise UnknownSession(
                f'codex has no session "{request.session}": its ids are UUIDs. '
                "Check the session's id and provider, or start a new one."
            )

    def launch(self, request: AgentRequest) -> Launch:
        config = [
            *project_flags(request.directory),
            *mention_flags(request.prompt, request.directory),
        ]
        options, secrets = option_flags(request)
        config, env = [*config, *options], {**os.environ, **secrets}
        served = tuple(f"mcp__{server.name}" for server in request.mcp_servers)
        rules = tuple(rule for rule in request.allowed_tools if not rule.startswith(served))
        remarks = _remarks(request.access, rules)
        if request.may_ask:
            stdin = opening_lines(
                request, _SANDBOXES[request.access][1] if request.access else None
            )
            args = ["app-server", *config, *_TWO_WAY]
            return Launch(args, stdin, env, remarks, keeps_stdin_open=True)
        args = ["exec", "--json", "--skip-git-repo-check", "-c", "approval_policy=never"]
        # Without --cd, a resumed thread works where it began.
        args += ["--cd", request.directory, *(_SANDBOXES[request.access] if request.access else ())]
        if request.scratch and request.access == "edit":
            args += ["--add-dir", request.scratch]
        if request.model:
            args += ["--model", request.model]
        args += config
        files = {}
        if request.output_schema and is_strict(request.output_schema):
            files["schema.json"] = json.dumps(request.output_schema)
            args += ["--output-schema", f"{request.folder}/schema.json"]
        if request.session:
            args += ["fork" if request.fork else "resume", request.session]
        return Launch([*args, "-"], request.prompt, env, remarks, files)

    def parser(self, request: AgentRequest) -> CodexStream:
        return AppServerStream(request) if request.may_ask else CodexStream(request)

    def read_store(self, request: AgentRequest, parser: CodexStream) -> Iterable[AgentEvent]:
        if not parser.thread:
            return ()
        return parser.feed_store(parser.rollouts.read(parser.thread, parser.ended_at))

    def sandbox_needs(self, request: AgentRequest) -> SandboxNeeds:
        from threadle_codex.sandbox import sandbox_needs

        return sandbox_needs(request)

    def storage(self) -> str:
        return str(sessions_dir())

    def open_command(self, session: str) -> list[str]:
        return ["codex", "resume", session]

    def reader(self) -> SessionReader:
        from threadle_codex.reader import CodexReader

        return CodexReader()

    async def agents(self, directory: str) -> list[AgentInfo]:
        return [AgentInfo("codex", "builtin")]

    async def models(self, directory: str) -> list[str]:
        listing = await self.ask("debug", "models", directory=directory)
        try:
            return [m["slug"] for m in json.loads(listing)["models"] if m["visibility"] == "list"]
        except (ValueError, LookupError, TypeError) as error:
            raise StepError("Codex did not list its models. Update the CLI.") from error


def _remarks(access: Access | None, allowed: tuple[str, ...]) -> list[str]:
    if access == "edit":
        return [
            "Codex has no rules for single tools: any command may run in its sandbox, which "
            "by default writes only to the project and temporary folders, and has no network"
        ]
    if allowed and access != "full":
        return [
            f"Codex has no rules for single tools, so {', '.join(allowed)} grants nothing: "
            'commands run in its sandbox, and one that writes needs access "edit"'
        ]
    return []
