"""One item's pass through a for-each frame."""

from __future__ import annotations

from contextvars import ContextVar

from threadle.engine.plan import PlannedNode
from threadle.graph.model import NodeStatus
from threadle.shortening import one_line
from threadle.store.events import ItemState, NodeState

_LABEL_CHARS = 80


class ItemScope:
    error: str | None = None
    """Why the item failed. Nothing new starts for it, and other items go on."""
    status: NodeStatus = "queued"

    def __init__(
        self, frame: PlannedNode, index: int, text: str, duplicate_index: int, number: int
    ) -> None:
        outer = ITEM_SCOPE.get()
        self.frame = frame
        self.number = number
        """The item's index, counted on across the items of any frame round this one."""
        self._origin = ((outer.frame.id, outer.number) if outer else None, number - index)
        label = one_line(text[: _LABEL_CHARS * 4], _LABEL_CHARS) or f"item {index + 1}"
        self.label: str = f"{outer.label} › {label}" if outer else label
        self.identity: tuple[object, ...] = (
            *(outer.identity if outer else ()),
            text,
            duplicate_index,
        )
        """The item is known by its text, so that a line added above it changes nothing."""
        self.path: str = f"{outer.path if outer else ''} in {frame.id} item {index + 1}"
        self.states: dict[str, NodeState] = {}

    def shown_as(self, status: NodeStatus, reason: str | None = None) -> ItemState:
        self.status = status
        return ItemState(self.frame.id, self.number, self.label, status, reason, *self._origin)


ITEM_SCOPE: ContextVar[ItemScope | None] = ContextVar("within", default=None)
"""The item that the present task works for."""
