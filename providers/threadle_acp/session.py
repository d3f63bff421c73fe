"""Opens a session with an agent, and pairs each request with its response. It does no I/O."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import threadle
from threadle import AgentRequest, SessionKnown, StepError, UnknownSession
from threadle.agents.cli_contract import ParserEvent, Send

Json = Mapping[str, Any]

PROTOCOL_VERSION = 1
NEEDS_LOGIN = -32000
INITIALIZE = {
    "jsonrpc": "2.0",
    "id": "initialize",
    "method": "initialize",
    "params": {
        "protocolVersion": PROTOCOL_VERSION,
        "clientCapabilities": {},
        "clientInfo": {"name": "threadle", "version": threadle.__version__},
    },
}


def rpc(**fields: Any) -> Send:
    return Send({"jsonrpc": "2.0", **fields})


class Handshake:
    def __init__(
        self, agent: str, request: AgentRequest, servers: Sequence[Json], *, sets_model: bool
    ) -> None:
        self.awaited: str | None = "initialize"
        """The method of the open request, which is also its id. None once the session is ready."""
        self.session = ""
        self.model = request.model
        self._agent = agent
        self._request = request
        self._servers = servers
        self._sets_model = sets_model

    def take(self, result: Json) -> Iterator[ParserEvent]:
        if self.awaited == "initialize":
            yield self._open_session(result)
        elif self.awaited in ("session/new", "session/load"):
            self.session, self.awaited = self._request.session or result["sessionId"], None
            yield SessionKnown(self.session)
            yield from self._choose_model(result)
        else:
            self.awaited = None

    def failure(self, code: object, text: str) -> StepError | None:
        """For an error that the step of the handshake explains."""
        if code == NEEDS_LOGIN:
            return None
        if self.awaited == "session/load":
            return UnknownSession(
                f'{self._agent} cannot continue the session "{self._request.session}": {text}. '
                "Check the session's id and provider, or start a new one."
            )
        if self.awaited in ("session/set_config_option", "session/set_model"):
            why = f'{self._agent} does not take the model "{self.model}": {text}'
            return StepError(f"{why}. Choose another, or `default`.", retry=False)
        return None

    def _open_session(self, offered: Json) -> Send:
        if (version := offered["protocolVersion"]) != PROTOCOL_VERSION:
            raise StepError(
                f"{self._agent} speaks version {version} of the Agent Client Protocol, and "
                f"threadle version {PROTOCOL_VERSION}. Update the older of the two.",
                retry=False,
            )
        params = {"cwd": self._request.directory, "mcpServers": self._servers}
        if not self._request.session:
            return self._ask("session/new", params)
        if not (offered.get("agentCapabilities") or {}).get("loadSession"):
            raise UnknownSession(f"{self._agent} cannot continue a session. Start a new one.")
        return self._ask("session/load", {**params, "sessionId": self._request.session})

    def _choose_model(self, opened: Json) -> Iterator[Send]:
        options = opened.get("configOptions") or ()
        option: Json = next((each for each in options if each.get("category") == "model"), {})
        current = option.get("currentValue") or (opened.get("models") or {}).get("currentModelId")
        self.model = self.model or current
        if self._sets_model and self.model != current:
            params = {"sessionId": self.session}
            if option:
                params |= {"configId": option["id"], "value": str(self.model)}
                yield self._ask("session/set_config_option", params)
            else:
                yield self._ask("session/set_model", params | {"modelId": str(self.model)})

    def _ask(self, method: str, params: Json) -> Send:
        self.awaited = method
        return rpc(id=method, method=method, params=params)
