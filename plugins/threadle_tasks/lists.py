"""Reads a backlog from a file: the unticked items of a Markdown list, or else its lines."""

from __future__ import annotations

import json
import re
import sys
import textwrap
from pathlib import Path

from markdown_it import MarkdownIt

from threadle import UsageError

MOST_TASKS = 1000
_MOST_BYTES = 1 << 20
_BULLET = re.compile(r"[\s>]*(?:[-+*]|\d+[.)])\s*")
_BOX = re.compile(r"\[([ xX]?)\](?:\s+|$)")


def read_tasks(path: str) -> list[str]:
    try:
        with sys.stdin.buffer if path == "-" else Path(path).expanduser().open("rb") as file:
            content = file.read(_MOST_BYTES + 1)
        if len(content) > _MOST_BYTES:
            raise UsageError(f"--from {path}: it is over {_MOST_BYTES >> 20} MiB")
        tasks = tasks_in(content.decode(json.detect_encoding(content)))
    except OSError as error:
        raise UsageError(f"--from {path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        raise UsageError(
            f"--from {path}: byte {error.start} is not UTF-8. Save it as UTF-8."
        ) from None
    if len(tasks) > MOST_TASKS:
        raise UsageError(f"--from {path}: it has over {MOST_TASKS:,} tasks. Split it.")
    return tasks


def tasks_in(text: str) -> list[str]:
    """An item includes all that is indented below it. If any item has a box, only such count."""
    lines = re.split(r"\r\n?|\n", text)
    items: list[tuple[int, int, re.Match[str] | None]] = []
    for token in MarkdownIt().parse(text):
        if token.type == "list_item_open" and token.map:
            first, end = token.map
            lines[first] = lines[first].rstrip()
            items.append((first, end, _BOX.match(_BULLET.sub("", lines[first], count=1))))
    if not items:
        return _distinct([line for line in lines if not re.match(r"\s*#+(\s|$)", line)])
    has_boxes, tasks, covered = any(box for *_, box in items), [], 0
    for first, end, box in items:
        if first < covered or (has_boxes and not box):
            continue
        covered = end
        if not (box and box[1].strip()):
            title = _BULLET.sub("", lines[first], count=1)[box.end() if box else 0 :]
            tasks.append(title + "\n" + textwrap.dedent("\n".join(lines[first + 1 : end])))
    return _distinct(tasks)


def _distinct(tasks: list[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, (task.strip() for task in tasks))))
