"""Reads a streamed chat completion, and does no I/O."""

from __future__ import annotations

import json
from typing import Any, Literal

from threadle import Emit, Said, Spent, StepError, Usage

MOST_BYTES = 256 << 20
_MOST_QUOTED = 500


def error_text(body: bytes) -> str:
    """The message in an error's body, whichever shape the server gives it."""
    text = body.decode(errors="replace")
    try:
        document = json.loads(text)
    except ValueError:
        document = None
    match document:
        case {"error": {"message": str(said)}} | {"error": str(said)} | {"message": str(said)}:
            text = said
    return text.strip()[:_MOST_QUOTED].rstrip(".")


class Reply:
    def __init__(self, model: str, emit: Emit) -> None:
        self.model = model
        self._emit = emit
        self._size = 0
        self._unread = bytearray()
        self._pieces: list[str] = []
        self._lane: Literal["text", "thinking"] = "text"
        self._unsaid = self._refusal = ""
        self._finish_reason: str | None = None

    def never_began(self) -> None:
        """The request reached no model, so it is known to have cost nothing."""
        self._emit(Spent(()))

    def feed(self, received: bytes) -> None:
        self._size += len(received)
        if self._size > MOST_BYTES:
            raise StepError(f"{self.model} streamed over {MOST_BYTES >> 20} MiB", retry=False)
        self._unread += received
        # As bytes: httpx's own lines also end at U+2028, which may stand inside a JSON string.
        if b"\n" in received:
            *lines, self._unread = self._unread.split(b"\n")
            for line in lines:
                self._read_line(bytes(line))

    def finish(self) -> str:
        self.feed(b"\n")
        self._say("text", "\n")
        if self._refusal:
            raise StepError(f"{self.model} refused: {self._refusal[:_MOST_QUOTED]}", retry=False)
        if self._finish_reason is None:
            raise StepError(f"the server's stream ended before {self.model} had finished")
        if self._finish_reason in ("length", "content_filter", "tool_calls"):
            fix = "Shorten the input, or raise the server's context size."
            raise StepError(
                f"the answer of {self.model} is not whole (finish_reason: {self._finish_reason}). "
                + (fix if self._finish_reason == "length" else "Reword the prompt."),
                retry=False,
            )
        return "".join(self._pieces)

    def _read_line(self, line: bytes) -> None:
        field, _, payload = line.partition(b":")
        if field not in (b"data", b"error") or payload.strip() in (b"", b"[DONE]"):
            return
        try:
            chunk = json.loads(payload.decode(errors="replace"))
        except ValueError:
            chunk = None
        # Older llama.cpp builds send a failure in a field of its own, not as data.
        if field == b"error" or not isinstance(chunk, dict) or chunk.get("error"):
            raise StepError(f"the server failed while answering: {error_text(payload)}")
        for choice in chunk.get("choices") or ():
            delta = choice.get("delta") or {}
            # The first is llama.cpp's name, the second Ollama's.
            self._say("thinking", delta.get("reasoning_content") or delta.get("reasoning") or "")
            self._refusal += delta.get("refusal") or ""
            self._pieces.append(delta.get("content") or "")
            self._say("text", self._pieces[-1])
            self._finish_reason = choice.get("finish_reason") or self._finish_reason
        if chunk.get("usage"):
            self._report(chunk["usage"])

    def _report(self, usage: dict[str, Any]) -> None:
        prompt, output = usage.get("prompt_tokens") or 0, usage.get("completion_tokens") or 0
        cached = min(prompt, (usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0)
        # Zeros mean that the server does not count, not that the call was free.
        if prompt or output:
            self._emit(Spent((Usage(self.model, prompt - cached, output, cached),)))

    def _say(self, lane: Literal["text", "thinking"], piece: str) -> None:
        """Logs whole lines, as they are completed."""
        if not piece:
            return
        if lane != self._lane:
            self._say(self._lane, "\n")
            self._lane = lane
        *lines, self._unsaid = (self._unsaid + piece).split("\n")
        for line in filter(str.strip, lines):
            self._emit(Said(lane, line))
