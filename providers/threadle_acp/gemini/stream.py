"""Where Gemini CLI's messages differ from the protocol's."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator

from threadle import Said, StepError, UsageLimit
from threadle.agents.cli_contract import ParserEvent
from threadle.agents.contract import AgentEvent
from threadle_acp.session import Json
from threadle_acp.stream import AcpStream
from threadle_acp.tool_calls import ToolCall

_NOISE = re.compile(
    r"\[STARTUP\]|Ripgrep is not available|.*(untrusted folder|folder is not trusted)"
)
_EXHAUSTED = re.compile(r"exhausted your (daily quota|capacity)")
_REFUSED = re.compile(r"denied by policy|Path not in workspace")


class _GeminiToolCall(ToolCall):
    @property
    def _name(self) -> str:
        return str(self.fields["toolCallId"]).partition("__")[0]

    @property
    def kind(self) -> str:
        # A call that fails its checks is told of with no kind.
        return "edit" if self._name in ("write_file", "replace") else super().kind

    @property
    def command(self) -> str | None:
        """It sends no arguments, and the title of its shell tool is the command itself."""
        return self.title if self.kind == "execute" else None

    @property
    def mcp_name(self) -> str | None:
        match self.fields.get("_meta"):
            case {"gemini-cli": {"mcp": {"server_name": server, "tool_name": tool}}}:
                return f"mcp__{server}__{tool}"
        return None

    @property
    def was_refused(self) -> bool:
        return bool(_REFUSED.search(json.dumps(self.fields.get("content"))[:500]))

    @property
    def detail(self) -> str:
        return super().detail or str(self.fields["content"][0]["content"]["text"])[:300]


class GeminiStream(AcpStream):
    tool_call_class = _GeminiToolCall
    sets_model = False

    def take_text(self, text: str, update: Json) -> Iterator[ParserEvent]:
        if (update.get("_meta") or {}).get("reset"):
            self.chunks = []  # The response broke off, and begins again.
        if not text.startswith("[MODE_UPDATE] "):
            yield from super().take_text(text, update)

    def call_failure(self, text: str, status: int | None = None) -> StepError:
        if _EXHAUSTED.search(text):
            return UsageLimit(f"gemini: {text}.")
        return super().call_failure(text, status)

    def feed_stderr(self, line: str) -> Iterable[AgentEvent]:
        return () if _NOISE.match(line) else [Said("stderr", line)]
