"""A plain model call: one prompt, one answer, and no tools."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from threadle import (
    AgentRequest,
    App,
    Emit,
    Provider,
    Refused,
    Said,
    SandboxNeeds,
    SessionKnown,
    Spent,
    StepError,
)
from threadle_openai.conversations import Conversations
from threadle_openai.settings import ServerSettings
from threadle_openai.stream import Reply

if TYPE_CHECKING:
    from threadle_openai.server import Server


class OpenAiCompatible(Provider):
    id = "openai-compatible"
    rank = 1000
    has_tools = False
    meters_live = False
    default_access = "read"
    supports = frozenset({"effort", "system"})

    def __init__(self, app: App) -> None:
        self._app = app
        self._conversations = Conversations(app.plugin_folder(self.id))

    def missing(self) -> str | None:
        try:
            self._address()
        except Refused as refusal:
            return str(refusal)
        return None

    def check(self, request: AgentRequest) -> Iterable[str]:
        fix = "Use an agent CLI for this node."
        if request.access in ("edit", "full"):
            yield f'{self.id} has no tools, so it cannot edit (access "{request.access}"). {fix}'
        elif request.allowed_tools:
            yield f"{self.id} has no tools, so it cannot use {request.allowed_tools[0]}. {fix}"
        if request.agent:
            yield f'{self.id} has no agent "{request.agent}". Name the agent "default".'

    def sandbox_needs(self, request: AgentRequest) -> SandboxNeeds:
        return SandboxNeeds()

    def storage(self) -> str:
        return str(self._conversations.folder)

    async def models(self, directory: str) -> list[str]:
        return await self._server().models()

    async def call(self, request: AgentRequest, emit: Emit) -> str:
        try:
            server = self._server()
            earlier = self._conversations.messages(request.session)
            model = request.model or await self._default_model(request, server)
        except (StepError, Refused):
            emit(Spent(()))
            raise
        emit(Said("meta", f"{model} has no tools: it sees the prompt, not the project"))
        # A lone surrogate has no UTF-8 form, and servers refuse its JSON escape.
        question = {"role": "user", "content": request.prompt.encode(errors="replace").decode()}
        reply = Reply(model, emit)
        system = (request.system or "").encode(errors="replace").decode()
        messages = [
            *([{"role": "system", "content": system}] if system else ()),
            *earlier,
            question,
        ]
        effort = "xhigh" if request.effort == "max" else request.effort
        await server.chat(messages, reply, request.output_schema, request.silence_s, effort)
        answer = reply.finish()
        turn = [question, {"role": "assistant", "content": answer}]
        emit(SessionKnown(self._conversations.add(request.session, turn)))
        return answer

    async def _default_model(self, request: AgentRequest, server: Server) -> str:
        chosen: str = request.settings.get("models", {}).get(self.id, "default")
        if chosen != "default":
            return chosen
        models = await server.models()
        if len(models) != 1:
            raise StepError(
                f"{server.url} has {len(models)} models, so `default` names none. Choose one "
                f"for the node or in the setting `models.{self.id}`; `threadle models` lists them.",
                retry=False,
            )
        return models[0]

    def _server(self) -> Server:
        # Here, so that a run on another provider does not import httpx.
        from threadle_openai.server import Server

        return Server(*self._address())

    def _address(self) -> tuple[str, str | None]:
        """The base URL and the key."""
        # Read anew, since in a server the provider outlives a change of the settings.
        settings = self._app.fresh().settings.section(ServerSettings)
        if not settings.openai_base_url:
            raise Refused(
                f"{self.id} has no server. Run `threadle config openaiBaseUrl URL`, with a URL "
                "such as http://localhost:11434/v1."
            )
        variable = settings.openai_key_variable
        key = variable and os.environ.get(variable, "").strip()
        if variable and not (key and key.isascii() and key.isprintable()):
            raise Refused(f"${variable} holds no key. Export it, or unset openaiKeyVariable.")
        return settings.openai_base_url.rstrip("/"), key
