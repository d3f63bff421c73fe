"""What the plugin's commands share."""

from __future__ import annotations

import datetime
import time
from typing import Any

from threadle import Command, UsageError
from threadle_sessions.scanning import plausible_time

_FIRST_AFTER_S = 0.5
_DRAW_EVERY_S = 0.1
_LINE_EVERY_S = 5


class IndexCommand(Command):
    _next_at = 0.0
    _drawn = False

    def execute_with(self, argv: list[str]) -> int:
        self._next_at = time.monotonic() + _FIRST_AFTER_S
        try:
            return super().execute_with(argv)
        finally:
            self._wipe()

    def progress(self, what: str, share: float | None) -> None:
        """Show progress on stderr, and only once the work has proved slow."""
        now = time.monotonic()
        if share is None:
            self._wipe()
            self.err.line(f"· {what}", "dim")
        elif share == 1:
            self._wipe()
        elif now >= self._next_at and self.err.can_draw:
            self.err.write(f"\r· {what}: {share:.0%}\x1b[K")
            self._drawn, self._next_at = True, now + _DRAW_EVERY_S
        elif now >= self._next_at:
            self.err.line(f"· {what}: {share:.0%}")
            self._next_at = now + _LINE_EVERY_S

    def number(self, name: str, default: int, low: int = 1, high: int = 10_000) -> int:
        if (given := self.option(name)) is None:
            return default
        try:
            if low <= int(given) <= high:
                return int(given)
        except ValueError:
            pass
        raise UsageError(f'--{name} must be a number from {low} to {high}, not "{given[:100]}"')

    def _wipe(self) -> None:
        if self._drawn:
            self.err.write("\r\x1b[K")
            self._drawn = False


def moment(epoch_ms: int | None) -> str:
    if not (known := plausible_time(epoch_ms)):
        return ""
    return f"{datetime.datetime.fromtimestamp(known / 1000):%Y-%m-%d %H:%M}"


def dollars(used: dict[str, Any]) -> str:
    mark = "?" if used["unknownModels"] or used["callsWithoutUsage"] else ""
    places = 4 if used["costUsd"] < 1 else 2
    return f"{'≈' if used['estimate'] else ''}${used['costUsd']:,.{places}f}{mark}"
