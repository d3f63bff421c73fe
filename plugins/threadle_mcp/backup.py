"""threadle's own list of servers in a backup.

Restored ones get a file of their own. So the user's stays as it was typed, and each asks first.
"""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from threadle import App, BackupPart, Refused, json_bytes, private_folder, write_atomically
from threadle.graph.json_file import parse_json_file
from threadle_mcp.client.config_files import (
    OWN_FILE,
    RESTORED_FILE,
    ConfigFile,
    entries_in,
    read_document,
)
from threadle_mcp.client.redacting import redacted
from threadle_mcp.client.servers import Servers


def save(app: App, with_secrets: bool) -> Iterator[BackupPart]:
    lists = [app.home / OWN_FILE, app.home / RESTORED_FILE]
    for path in filter(Path.exists, lists):
        try:
            entries = _entries(path)
        except Refused as refusal:
            yield BackupPart(path.name, None, str(refusal))
            continue
        kept = entries if with_secrets else {name: redacted(e) for name, e in entries.items()}
        cut = ", ".join(name for name in entries if kept[name] != entries[name])
        why = f"the values of env and headers, and keys, of {cut}. --with-secrets keeps them."
        yield BackupPart(path.name, json_bytes({"mcpServers": kept}), why if cut else None)
    for path in sorted(set(lists[0].parent.glob("*")) - set(lists)):
        yield BackupPart(path.name, None, "it is no list of servers, and may hold keys")


def restore(app: App, content: bytes) -> str | None:
    document = parse_json_file(content)
    if not isinstance(theirs := isinstance(document, dict) and document.get("mcpServers"), dict):
        raise Refused('it has no "mcpServers"')
    restored = _entries(path := app.home / RESTORED_FILE)
    ours = restored | _entries(app.home / OWN_FILE)
    new = {name: entry for name, entry in theirs.items() if name not in ours}
    differing = ", ".join(
        name
        for name, entry in theirs.items()
        if name in ours and entry not in (ours[name], redacted(ours[name]))
    )
    notes = [f"what is set here stays for {differing}"] if differing else []
    if not new:
        raise Refused(notes[0] if notes else "it has nothing new")
    private_folder(path.parent)
    write_atomically(path, json_bytes({"mcpServers": restored | new}))
    servers = Servers(app, str(path.parent)).by_name
    for name in new:
        if (server := servers[name]).source != str(path):
            notes.append(f'"{name}" in {server.source} comes before the restored one')
        elif server.error and not server.disabled:
            notes.append(f'"{name}" is in {path}, but {server.error}')
    return "; ".join(notes) or None


def _entries(path: Path) -> dict[str, Any]:
    file = ConfigFile(path, "common", path.parent)
    try:
        return entries_in(read_document(file), file)
    except ValueError as error:
        raise Refused(f"{path} cannot be used: {error}") from None
