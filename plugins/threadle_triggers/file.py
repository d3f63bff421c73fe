"""Reads and edits `triggers.json`."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from threadle import (
    App,
    NotFound,
    Refused,
    locked,
    private_folder,
    read_stored,
    suggest,
    write_stored,
)
from threadle_triggers.trigger import NAME, Trigger, trigger_from

MOST_TRIGGERS = 100

Document = dict[str, Any]


class Entry(NamedTuple):
    id: str
    """The trigger's id. For one with no id of its own, its number after a `#`."""
    written: Any
    trigger: Trigger | None
    problem: str | None = None


class Triggers(NamedTuple):
    entries: list[Entry]
    damage: str | None
    """What is wrong with the file as a whole. The entries are then the last good ones."""

    def entry(self, trigger_id: str) -> Entry:
        for entry in self.entries:
            if entry.id == trigger_id:
                return entry
        meant = suggest(trigger_id, [entry.id for entry in self.entries])
        raise NotFound(
            f'there is no trigger "{trigger_id[:100]}"{meant} `threadle triggers` lists them.'
        )

    def trigger(self, trigger_id: str) -> Trigger:
        entry = self.entry(trigger_id)
        if not entry.trigger:
            raise Refused(f'trigger "{entry.id}": {entry.problem}')
        return entry.trigger


def own_folder(app: App) -> Path:
    return app.plugin_folder("triggers")


def file_path(app: App) -> Path:
    return app.home / "triggers.json"


def read_triggers(app: App) -> Triggers:
    try:
        return triggers_in(read_document(file_path(app)))
    except Refused as refusal:
        damage = str(refusal)
    with contextlib.suppress(Refused):
        return triggers_in(read_document(_last_good(app)))._replace(damage=damage)
    return Triggers([], damage)


def keep_as_last_good(app: App, triggers: Triggers) -> None:
    if not triggers.damage and (triggers.entries or _last_good(app).exists()):
        private_folder(own_folder(app))
        written = [entry.written for entry in triggers.entries]
        write_stored(_last_good(app), {"triggers": written})


@contextlib.contextmanager
def editing(app: App) -> Iterator[tuple[Triggers, list[Any]]]:
    """Yields the triggers, and their entries as written, to change. A damaged file is refused."""
    with locked(app.home):
        document = read_document(file_path(app))
        yield triggers_in(document), document["triggers"]
        write_stored(file_path(app), document)
        keep_as_last_good(app, triggers_in(document))


def _last_good(app: App) -> Path:
    return own_folder(app) / "last-good.json"


def read_document(path: Path) -> Document:
    document = read_stored(path)
    if document.keys() <= {"schemaVersion", "$schema"}:
        return document | {"triggers": []}
    if not isinstance(document.get("triggers"), list):
        raise Refused(f'{path} must have the form {{"triggers": […]}}. Mend or delete it.')
    if len(document["triggers"]) > MOST_TRIGGERS:
        raise Refused(f"{path} has over {MOST_TRIGGERS} triggers. Remove some.")
    return document


def triggers_in(document: Document) -> Triggers:
    entries, taken = [], set()
    for number, written in enumerate(document["triggers"], 1):
        given = written.get("id") if isinstance(written, dict) else None
        name = given if isinstance(given, str) and re.fullmatch(NAME, given) else f"#{number}"
        # Ids name files, and some file systems know no letter case.
        if name.lower() in taken:
            entry = Entry(f"#{number}", written, None, f'an earlier trigger has the id "{name}"')
        else:
            try:
                entry = Entry(name, written, trigger_from(written))
            except Refused as refusal:
                entry = Entry(name, written, None, "; ".join(refusal.problems))
        taken.add(name.lower())
        entries.append(entry)
    return Triggers(entries, None)
