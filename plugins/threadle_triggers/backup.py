"""`triggers.json` in a backup."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from threadle import App, BackupPart, Refused, json_bytes, write_stored
from threadle.graph.json_file import parse_json_file, version_problem
from threadle_triggers.file import MOST_TRIGGERS, file_path, read_document, triggers_in


def save(app: App, with_secrets: bool) -> Iterator[BackupPart]:
    """A chat's webhook address is its key, and a notifier's command may hold one too."""
    if not (path := file_path(app)).exists():
        return
    document = read_document(path)
    entries = triggers_in(document).entries
    kept = [each.written if with_secrets else _without(each.written, "notify") for each in entries]
    cut = ", ".join(
        each.id for each, left in zip(entries, kept, strict=True) if left != each.written
    )
    why = f"the notifiers of {cut}, which may hold secrets. --with-secrets keeps them."
    yield BackupPart(path.name, json_bytes(document | {"triggers": kept}), why if cut else None)


def restore(app: App, content: bytes) -> str | None:
    """What starts runs by itself must not begin to spend because it was restored."""
    if problem := version_problem(theirs := parse_json_file(content), 1):
        raise Refused(problem)
    if not isinstance(theirs, dict) or not isinstance(theirs.get("triggers"), list):
        raise Refused('it has no list of "triggers"')
    document = read_document(path := file_path(app))
    ours = {each.id.lower(): each.written for each in triggers_in(document).entries}
    new: list[dict[str, Any]] = []
    notes = []
    for entry in triggers_in(theirs).entries:
        if entry.id.startswith("#"):
            notes.append(f"trigger {entry.id} is left out: {entry.problem}")
        elif (here := ours.get(entry.id.lower())) is not None:
            ignored = ["enabled"] if "notify" in entry.written else ["enabled", "notify"]
            if _without(here, *ignored) != _without(entry.written, *ignored):
                notes.append(f"what is set here stays for {entry.id}")
        elif len(document["triggers"]) + len(new) >= MOST_TRIGGERS:
            notes.append(f"{entry.id} is left out, as {MOST_TRIGGERS} triggers are the most")
        else:
            new.append(entry.written | {"enabled": False})
            if entry.written.get("notify"):
                notes.append(f"{entry.id} has notifiers, which its jobs set off; see {path}")
    if not new:
        raise Refused("; ".join(notes) or "it has nothing new")
    write_stored(path, document | {"triggers": document["triggers"] + new})
    return "; ".join(notes) or None


def _without(written: Any, *keys: str) -> Any:
    if not isinstance(written, dict):
        return written
    return {key: value for key, value in written.items() if key not in keys}
