"""The settings that a backup leaves out, and those that a restore does not set by itself."""

from __future__ import annotations

import json
import shlex
from collections.abc import Iterator
from typing import Any

from threadle import SettingsSection
from threadle.actions.config import setting_owners
from threadle.app import App
from threadle.errors import Refused
from threadle.extensions import BackupPart
from threadle.store.files import json_bytes, read_stored
from threadle.store.settings import VERSION


def saved_settings(app: App, with_secrets: bool) -> Iterator[BackupPart]:
    if not (path := app.settings.path).exists():
        return
    try:
        values = read_stored(path, VERSION)
    except Refused as refusal:
        yield BackupPart(path.name, None, str(refusal))
        return
    secret = [
        key for section in app.registry.all(SettingsSection).values() for key in section.secret
    ]
    cut = [] if with_secrets else [*filter(values.get, secret), *_unowned(app, values)]
    kept = {key: value for key, value in values.items() if key not in cut}
    why = f"{', '.join(cut)}, which may hold secrets. --with-secrets keeps that."
    yield BackupPart(path.name, json_bytes(kept), why if cut else None)


def without_grants(
    app: App, ours: dict[str, Any], merged: dict[str, Any]
) -> tuple[dict[str, Any], list[str]]:
    """Takes back what would give trust or start a program. Returns a note on each."""
    granting = [
        key for section in app.registry.all(SettingsSection).values() for key in section.granting
    ]
    result, notes = dict(merged), []
    for key in _unowned(app, merged):
        if key not in ours:
            notes.append(f"no plugin knows {key}. Enable the one that does, and restore again.")
            del result[key]
    for key in ("trustedFolders", *granting):
        if key not in merged or merged[key] in (ours.get(key, []), [], {}):
            continue
        if isinstance(wanted := result.pop(key), dict):
            # A `false` withdraws trust, and is safe to take.
            refusals = {name: value for name, value in wanted.items() if value is False}
            if kept := refusals | ours.get(key, {}):
                result[key] = kept
        if result.get(key, {}) != wanted:
            command = f"threadle config {key} {shlex.quote(json.dumps(wanted))}"
            notes.append(f"{key} gives trust or starts programs. If you agree, run: {command}")
    return result, notes


def _unowned(app: App, values: dict[str, Any]) -> list[str]:
    """A plugin that is not loaded cannot say what its keys do."""
    if all(plugin.loaded for plugin in app.registry.plugins):
        return []
    return sorted(values.keys() - {*setting_owners(app), "schemaVersion", "$schema"})
