"""How attachments pass through a node that gives none of its own."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from threadle.graph.values import Input, Value

_SEVERAL = "several"


def each_attached(attachment: Any) -> list[Any]:
    """Where differing attachments meet under one key, all go on, as `{"several": […]}`."""
    is_several = isinstance(attachment, Mapping) and attachment.keys() == {_SEVERAL}
    return list(attachment[_SEVERAL]) if is_several else [attachment]


def attachments_of(inputs: Iterable[Input]) -> dict[str, Any]:
    """The inputs' attachments, in input order. What an item or a loop brings takes the place of
    what the wires bring."""
    found: dict[str, dict[str, Any]] = {}
    for arrived in inputs:
        own = list(_attached(arrived.value))
        for key, _ in () if arrived.source_type else own:
            found.pop(key, None)
        for key, attachment in own:
            found.setdefault(key, {}).setdefault(json.dumps(attachment, sort_keys=True), attachment)
    lists = {key: list(distinct.values()) for key, distinct in found.items()}
    return {key: {_SEVERAL: each} if each[1:] else each[0] for key, each in lists.items()}


def _attached(value: Value) -> Iterator[tuple[str, Any]]:
    for key, attachment in (value.attachments or {}).items():
        yield from ((key, each) for each in each_attached(attachment))
    for item in value.items or ():
        yield from _attached(item)
