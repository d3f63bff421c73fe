"""Checks what a hook returned, before code that serves every plugin relies on it.

Classes are told by name, so that checking imports nothing.
"""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import Any

_FIELDS: dict[str, dict[str, type]] = {
    "CatalogEntry": {"summary": str, "path": Path, "level": str, "needs": str},
    "CommandEntry": {"summary": str, "target": str, "aliases": tuple},
    "FileSchema": {"config": type},
    "NodeOption": {"config": type, "node_types": tuple},
    "NodeType": {"summary": str, "config": type, "outputs": tuple, "templates": tuple},
    "Provider": {"rank": int, "read_only_agents": frozenset},
    "Route": {"status": int},
    "RunOption": {"description": str},
    "Service": {"id": type},
    "StepWrapper": {"order": int},
    "WorkflowFormat": {"suffixes": tuple},
}


def checked(hook: str, wanted: str, returned: object) -> list[Any]:
    """The items, or a `TypeError` that tells the plugin's author what is wrong."""
    if _is_a(returned, wanted) or not isinstance(returned, Iterable):
        raise TypeError(f"{hook} must return a list of {wanted}, not {type(returned).__name__}")
    items = list(returned)
    for item in items:
        if not _is_a(item, wanted):
            raise TypeError(f"{hook} must return a list of {wanted}, not of {type(item).__name__}")
        for name, kind in {"id": str, **_FIELDS.get(wanted, {})}.items():
            if not isinstance(found := getattr(item, name, None), kind):
                raise TypeError(f"{wanted}.{name} must be a {kind.__name__}, not {found!r:.60}")
        if wanted == "SettingsSection" and not hasattr(item.config(), "__attrs_attrs__"):
            raise TypeError("SettingsSection.config must be marked with @threadle.config")
    return items


def _is_a(item: object, class_name: str) -> bool:
    return any(cls.__name__ == class_name for cls in type(item).__mro__)
