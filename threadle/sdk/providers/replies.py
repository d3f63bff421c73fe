"""Makes one answer from all the replies of one call."""

from __future__ import annotations


class Replies:
    """A CLI adds turns of its own: after the output limit, a hook, or a background task's end.

    The reply to such a turn may be no more than "noted", so the earlier ones are kept too.
    """

    def __init__(self) -> None:
        self._whole: list[tuple[str, bool]] = []
        self._unfinished = ""

    @property
    def is_unfinished(self) -> bool:
        return bool(self._unfinished)

    def add(self, text: str, *, interim: bool = False) -> None:
        """Take a reply that ended a turn.

        An `interim` one was given while a subagent worked. It gives way to one as long.
        """
        self._whole, self._unfinished = self._with(text, interim), ""

    def add_unfinished(self, text: str) -> None:
        """Take text that was cut off, and that the next response continues."""
        self._unfinished = self._continued(text)

    def answer(self, last: str = "") -> str:
        """All replies, and then `last`, with a blank line between them."""
        return "\n\n".join(text for text, _ in self._with(last, interim=False))

    def _continued(self, text: str) -> str:
        return text if text.startswith(self._unfinished) else self._unfinished + text

    def _with(self, text: str, interim: bool) -> list[tuple[str, bool]]:
        text = self._continued(text)
        if not text.strip():
            return self._whole
        lines = f"\n{text.strip()}\n"
        kept = [
            (earlier, was_interim)
            for earlier, was_interim in self._whole
            if f"\n{earlier.strip()}\n" not in lines
            and not (was_interim and len(earlier) <= len(text))
        ]
        return [*kept, (text, interim)]
