"""What one call asks of an agent, and how it goes on after an interruption."""

from __future__ import annotations

from typing import Any, NamedTuple

Record = dict[str, Any]

CARRY_ON = (
    "You were interrupted while working on the request below. Check what is already done, "
    "do not repeat it, finish the rest, and then answer in full.\n\n"
)


class Ask(NamedTuple):
    key: str
    prompt: str
    session: str | None
    fork: bool
    directory: str | None
    """The project of a session that began elsewhere."""
    carries_on: Record | None = None
    """The call that was cut short, in whose session this one goes on."""

    @property
    def work_started(self) -> float | None:
        earlier = self.carries_on["request"] if self.carries_on else {}
        return earlier.get("work_started") or earlier.get("started")

    def after(self, cut_short: Record | None) -> Ask:
        if not (
            cut_short
            and cut_short["state"] == "stopped"
            and cut_short["session"]
            and (cut_short["tools"] or "died" in cut_short)
            # Going on would let the agent pass over an edit that it was denied.
            and not any(is_edit for _, _, is_edit in cut_short["denials"])
        ):
            return self
        prompt = CARRY_ON + self.prompt if cut_short["tools"] else self.prompt
        # A fork that has been made is continued, not forked again.
        return Ask(self.key, prompt, cut_short["session"], False, self.directory, cut_short)
