"""The files that a session touched, and the content of those that are safe to pass on."""

from __future__ import annotations

import fnmatch
import os
from collections.abc import Iterable
from pathlib import Path

from threadle import BLANK_LINE, Message
from threadle_context.excerpt import fenced

MAX_FILE_BYTES = 256 << 10
MAX_TOTAL_CHARS = 2 << 20
_SECRET_NAMES = (
    ".env",
    ".env.*",
    ".env-*",
    ".env_*",
    "*.env",
    ".envrc",
    ".dev.vars",
    "*.tfvars",
    "*.tfstate*",
    "*.pem",
    "*.key",
    "*.p8",
    "*.p12",
    "*.pfx",
    "*.jks",
    "*.keystore",
    "*.kdbx",
    "id_rsa*",
    "id_dsa*",
    "id_ecdsa*",
    "id_ed25519*",
    "kubeconfig",
    "auth.json",
    "token",
    ".netrc",
    ".npmrc",
    ".pypirc",
    ".pgpass",
    ".htpasswd",
    ".git-credentials",
    ".mcp.json",
    "credentials",
    "*credentials*.json",
    "credentials.y*ml",
    "credentials.toml",
    ".secrets",
    "secrets",
    "secret*.json",
    "secret*.y*ml",
    "secret*.toml",
    "service*account*.json",
    ".git",
    ".ssh",
    ".aws",
    ".gnupg",
    ".kube",
    ".docker",
    "settings.local.json",
)
_SAMPLES = (".example", ".sample", ".template")


class _LeftOut(Exception):
    pass


def files_report(messages: Iterable[Message], project: str | None, *, contents: bool) -> str:
    operations: dict[str, dict[str, None]] = {}
    for message in messages:
        for path, operation in message.files:
            operations.setdefault(path, {})[operation] = None
    if not operations:
        return "The session touched no file."
    rows = (f"| {', '.join(done)} | {_cell(path)} |" for path, done in operations.items())
    parts = ["\n".join(["| operation | path |", "|---|---|", *rows])]
    room = MAX_TOTAL_CHARS
    for path, done in operations.items() if contents else ():
        if done.keys() & {"write", "edit"}:
            try:
                shown = fenced(_content(path, project, room))
            except _LeftOut as why:
                shown = f"Left out: {why}."
            room -= len(shown)
            parts.append(f"## {_cell(path)}{BLANK_LINE}{shown}")
    return BLANK_LINE.join(parts)


def _cell(path: str) -> str:
    return " ".join(path.splitlines()).replace("|", "\\|")


def _content(name: str, project: str | None, room: int) -> str:
    if not project:
        raise _LeftOut("the session's project is not known")
    try:
        root = Path(os.path.realpath(project))
        path = Path(os.path.realpath(root / name))
        if not path.is_relative_to(root):
            raise _LeftOut("it is outside the project")
        if any(map(_is_secret, [Path(name).name, *path.relative_to(root).parts])):
            raise _LeftOut("files of that name hold secrets")
        if not path.is_file():
            raise _LeftOut("it is no longer there")
        if path.stat().st_size > MAX_FILE_BYTES:
            raise _LeftOut(f"it is over {MAX_FILE_BYTES >> 10} KiB")
        text = path.read_text(encoding="utf-8-sig")
    except (OSError, ValueError):
        raise _LeftOut("it cannot be read as text") from None
    if "\0" in text:
        raise _LeftOut("it cannot be read as text")
    if "PRIVATE KEY-----" in text:
        raise _LeftOut("it holds a private key")
    if len(text) > room:
        raise _LeftOut(f"the snapshots have reached {MAX_TOTAL_CHARS >> 20} MiB")
    return text


def _is_secret(name: str) -> bool:
    name = name.lower()
    return not name.endswith(_SAMPLES) and any(fnmatch.fnmatch(name, p) for p in _SECRET_NAMES)
