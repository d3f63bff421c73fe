"""One node's folder, read without running anything in it."""

from __future__ import annotations

import os
import stat
from functools import cached_property
from pathlib import Path
from typing import Any

from threadle import Refused
from threadle.graph.json_file import parse_json_file
from threadle_custom_nodes.manifest import Manifest, clean_id, manifest_from

DEFAULT_ENTRIES = ("node.ts", "node.mts", "node.js", "node.mjs", "node.py")


class NodeFolder:
    """Finding the id is cheap, since a run does it for every node; the rest is checked on need."""

    def __init__(self, path: Path, *, in_project: bool = False) -> None:
        self.path = path
        self.in_project = in_project
        self._unreadable: Refused | None = None
        self._document: Any = {}
        self.has_manifest = True
        """Whether it has a `node.json`. If not, the fields of its class stand in, and only running
        it can tell them."""
        try:
            self._document = self._read_manifest()
        except Refused as refusal:
            self._unreadable = refusal
        declared = self._document.get("id") if isinstance(self._document, dict) else None
        self.id = clean_id(declared if isinstance(declared, str) else path.name)

    @property
    def looks_like_node(self) -> bool:
        return self.has_manifest or self._default_entry() is not None

    @cached_property
    def manifest(self) -> Manifest:
        """Raises `Refused` if the node is invalid."""
        if self._unreadable:
            raise self._unreadable
        manifest = manifest_from(self._document)
        if not self.id:
            raise Refused('its id is empty: give node.json an "id" with letters or digits')
        if manifest.command:
            return manifest
        manifest.entry = manifest.entry.replace("\\", "/") if manifest.entry else None
        manifest.entry = manifest.entry or self._default_entry()
        if not manifest.entry:
            raise Refused(
                f"it has nothing to run: add one of {', '.join(DEFAULT_ENTRIES)}, or a node.json "
                'with an "entry" or a "command"'
            )
        if not os.path.isfile(self.path / manifest.entry):  # noqa: PTH113 (takes any name)
            raise Refused(f'invalid node.json — entry: there is no file "{manifest.entry}"')
        return manifest

    @property
    def problem(self) -> str | None:
        try:
            _ = self.manifest
        except Refused as refusal:
            return "; ".join(refusal.problems)
        return None

    def _default_entry(self) -> str | None:
        return next((name for name in DEFAULT_ENTRIES if (self.path / name).is_file()), None)

    def _read_manifest(self) -> Any:
        try:
            try:
                return read_json(self.path / "node.json")
            except FileNotFoundError:
                # A folder made on macOS or Windows works there with any letter case.
                for path in self.path.iterdir():
                    if path.name.lower() == "node.json":
                        return read_json(path)
        except OSError as error:
            raise Refused(f"cannot read {error.filename}: {error.strerror}") from None
        self.has_manifest = False
        return {}


def read_json(path: Path, max_bytes: int = 1 << 20) -> Any:
    facts = path.stat()
    try:
        # A repository can hold a link to /dev/stdin, which would never end.
        if not stat.S_ISREG(facts.st_mode):
            raise ValueError("it is not a regular file")
        if facts.st_size > max_bytes:
            raise ValueError(f"it is over {max_bytes >> 20} MiB")
        with path.open("rb") as file:
            return parse_json_file(file.read(facts.st_size))
    except ValueError as why:
        raise Refused(f"invalid {path.name} — {why}") from None


def folders_in(parent: Path, *, in_project: bool = False) -> list[NodeFolder]:
    """The node folders, in name order. Links count; dot-names do not."""
    try:
        with os.scandir(parent) as entries:
            names = [each.name for each in entries if each.name[0] != "." and each.is_dir()]
    except (FileNotFoundError, NotADirectoryError):
        return []
    return [NodeFolder(parent / name, in_project=in_project) for name in sorted(names)]
