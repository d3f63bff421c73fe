"""Finds the turns that the user took back. They stay in the file, as a dead branch of its tree."""

from __future__ import annotations

from collections.abc import Iterable

import msgspec

from threadle.sdk.transcripts.json_lines import StoredLine
from threadle.sdk.transcripts.records import StoredRecord


class _Block(StoredRecord):
    type: str = ""


class _Message(StoredRecord):
    content: str | list[_Block] = ""


class Link(StoredLine, rename="camel"):
    """A record's place in the tree."""

    type: str = ""
    uuid: str | None = None
    parent_uuid: str | msgspec.UnsetType | None = msgspec.UNSET
    is_sidechain: bool | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    message: _Message | None = None
    rewound: bool | None = None
    leaf_uuid: str | None = None

    @property
    def is_prompt(self) -> bool:
        """Other records branch in the normal course, as the results of parallel tool calls do."""
        if self.type != "user" or self.is_meta or self.is_compact_summary or self.is_sidechain:
            return False
        content = self.message.content if self.message else ""
        return isinstance(content, str) or all(block.type != "tool_result" for block in content)


def may_rewind(links: Iterable[Link], last: str | None) -> bool:
    """`last` is the record before them."""
    for link in links:
        if link.rewound or (link.is_prompt and link.parent_uuid not in (last, msgspec.UNSET)):
            return True
        last = link.uuid or last
    return False


def rewound_records(links: Iterable[Link]) -> set[str]:
    """The rewound records. From all records of a file: those of the turns that do not lead to its
    latest."""
    turn_of: dict[str, int] = {}
    turn_before = [0]
    """The turn that precedes each, by turn. Turn 0 is what precedes the first prompt."""
    turn, is_linked = 0, False
    for link in links:
        if link.rewound:
            turn = turn_of.get(link.leaf_uuid, turn) if link.leaf_uuid else 0
        if not link.uuid or link.uuid in turn_of or link.is_sidechain:
            continue
        is_linked = is_linked or link.parent_uuid in turn_of
        # A record whose parent is lost, or that follows a compaction, goes on from the one before.
        own = turn_of.get(link.parent_uuid or "", turn)
        if link.is_prompt:
            turn_before.append(0 if link.parent_uuid is None and is_linked else own)
            own = turn = len(turn_before) - 1
        turn_of[link.uuid] = own
    standing = {0}
    while turn:
        standing.add(turn)
        turn = turn_before[turn]
    return {uuid for uuid, turn in turn_of.items() if turn not in standing}
