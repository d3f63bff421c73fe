"""Where Copilot CLI's messages differ from the protocol's.

It sends its own notices as if the model had said them, and ends a failed turn like any other.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from threadle import Said, StepError
from threadle.agents.cli_contract import ParserEvent
from threadle_acp.copilot.records import Ending
from threadle_acp.session import Json
from threadle_acp.stream import AcpStream
from threadle_acp.tool_calls import ToolCall

_NOTICES = ("Info: ", "Warning: ", "Error: ")


class _CopilotToolCall(ToolCall):
    @property
    def was_refused(self) -> bool:
        output = self.fields.get("rawOutput")
        return isinstance(output, dict) and output.get("code") == "denied"


class CopilotStream(AcpStream):
    tool_call_class = _CopilotToolCall
    sets_model = False
    sums_usage = True
    stored = Ending()
    """What its store says of the call, once the last turn has ended."""

    def take_text(self, text: str, update: Json) -> Iterator[ParserEvent]:
        if text.startswith(_NOTICES):
            self.chunks.append(text)
            yield Said("meta", text)
        else:
            yield from super().take_text(text, update)

    def take_tool_call(self, update: Json) -> Iterator[ParserEvent]:
        if update.get("status") in ("completed", "failed"):
            self.chunks = []  # What came while the tool ran was a subagent's.
        yield from super().take_tool_call(update)

    def text_of(self, chunks: Sequence[str]) -> str:
        return "".join(chunk for chunk in chunks if not self._is_notice(chunk))

    def turn_failure(self) -> StepError | None:
        last = self.chunks[-1] if self.chunks else ""
        if last.startswith("Error: ") and self._is_notice(last):
            status = re.search(r"\bHTTP (\d{3})\b", last)
            return self.call_failure(
                last.removeprefix("Error: "), int(status[1]) if status else None
            )
        if self.stored.was_cut_off:
            why = "the model's last response was cut off, by a filter or a limit"
            return StepError(f"copilot: {why}. Reword the prompt, or ask for less.", retry=False)
        return None

    def _is_notice(self, chunk: str) -> bool:
        return chunk.startswith(_NOTICES) and not any(chunk in said for said in self.stored.said)
