"""Tells an edit of a file such as `prompt.txt` from a node's writing to its working directory.

A name cannot say which it is. So such a file is compared with what it held when a run first met
it, until a step is seen to write it: from then on it is the node's own.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping

from threadle import App, Refused, compact_json, json_bytes, locked, write_atomically
from threadle_custom_nodes.content import stamp
from threadle_custom_nodes.folder import NodeFolder, read_json
from threadle_custom_nodes.library import own_folder

Hashes = Mapping[str, str | None]
"""By file name. None for a file that the node writes."""


class LooseFiles:
    def __init__(self, app: App, node: NodeFolder, code: str, now: Mapping[str, str]) -> None:
        self._folder = node.path
        self._note = own_folder(app) / "loose-files-1" / f"{node.id[:100]}-{code}.json"
        first = self._noted() if now else {}
        self._new = {name: held for name, held in now.items() if name not in first}
        self._watched = {name for name, held in now.items() if first.get(name, held)}
        edited = {name: held for name, held in now.items() if first.get(name) not in (None, held)}
        self.edits = compact_json(edited) if edited else ""

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        """Wrap this round one run of the node's process."""
        self._keep(self._new)
        self._new = {}
        before = {name: stamp(self._folder / name) for name in self._watched}
        try:
            yield
        finally:
            written = [name for name in before if stamp(self._folder / name) != before[name]]
            self._watched.difference_update(written)
            self._keep(dict.fromkeys(written))

    def _noted(self) -> Hashes:
        try:
            return dict(read_json(self._note, max_bytes=64 << 20))
        except (OSError, Refused, TypeError, ValueError):
            return {}

    def _keep(self, hashes: Hashes) -> None:
        if hashes:
            with locked(self._note.parent):
                written = {name: None for name, held in hashes.items() if held is None}
                write_atomically(self._note, json_bytes({**hashes, **self._noted(), **written}))
