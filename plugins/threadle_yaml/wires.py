"""A wire as one line of text: `a -> b`, or with ports `judge.pass -> b.left`."""

from __future__ import annotations

import re
from typing import Any

from threadle.graph.model import ERROR, REENTER

_END = r"([^\s.]+?)(?:\.(\S+?))?"
_WIRE = re.compile(rf"{_END} *-> *{_END}")


def edge_of(text: str) -> dict[str, Any] | None:
    if len(text) > 1000 or not (found := _WIRE.fullmatch(text.strip())):
        return None
    source, source_port, target, target_port = found.groups()
    edge = {"source": source, "target": target}
    if source_port:
        edge["sourceHandle"] = f"out:{source_port}"
    if target_port:
        edge["targetHandle"] = f"in:{target_port}"
    return edge


def wire_of(record: dict[str, Any]) -> str | dict[str, Any]:
    """The line, or else the edge as JSON has it, if a line cannot say all that a run reads."""
    edge = {key: record[key] for key in ("source", "target")}
    edge |= {key: record[key] for key in ("sourceHandle", "targetHandle") if record.get(key)}
    if (record.get("data") or {}).get("role") == REENTER:
        edge["sourceHandle"] = REENTER
    if edge.get("sourceHandle") in (ERROR, REENTER):
        edge["sourceHandle"] = f"out:{edge['sourceHandle']}"
    ends = [
        ".".join(filter(None, [edge[end], edge.get(f"{end}Handle", "").removeprefix(prefix)]))
        for end, prefix in (("source", "out:"), ("target", "in:"))
    ]
    return line if edge_of(line := " -> ".join(ends)) == edge else edge
