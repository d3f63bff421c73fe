"""The payloads in `CFG/payloads`: text taken from sessions, named by its hash and never changed."""

from __future__ import annotations

import hashlib
import math
import re
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import attrs

from threadle import (
    App,
    NotFound,
    Refused,
    Session,
    ThreadleError,
    UsageError,
    config,
    json_bytes,
    locked,
    private_folder,
    write_atomically,
)
from threadle.graph.json_file import parse_json_file, version_problem
from threadle.graph.value_types import utf16_length
from threadle.structuring import structure
from threadle_context.node_types import HASH, Kind

VERSION = 1
"""Of payloads, tags and handovers. A file without `schemaVersion` is of the first."""
MOST_TAGS = 20
MOST_TAG_CHARS = 40
_PREVIEW_CHARS = 200

Row = dict[str, Any]


@config
class SessionName:
    provider: str
    session_id: str

    @property
    def session(self) -> Session:
        return Session(self.provider, self.session_id)


@config
class PayloadMeta:
    model: str | None = None
    message_range: list[int] | None = None
    token_estimate: int | None = None
    source_title: str | None = None


@config
class Payload:
    hash: str
    kind: Kind
    created_at: int
    source: SessionName
    content: str
    meta: PayloadMeta = attrs.field(factory=PayloadMeta)


@config
class _TagFile:
    tags: dict[str, list[str]]


class _OtherVersion(Refused):
    """The file is of another version. It is not damaged, so nothing may take its place."""


class Listed(NamedTuple):
    rows: list[Row]
    problems: list[str]
    """One for each file that could not be read."""


def named(session: Session) -> Row:
    return {"provider": session.provider, "sessionId": session.id}


def new_payload(kind: Kind, session: Session, content: str, **meta: object) -> Row:
    # A lone surrogate has no UTF-8 form to hash.
    content = content.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    hashed = "\0".join([kind, session.provider, session.id, content]).encode(errors="replace")
    known = {key: value for key, value in meta.items() if value is not None}
    return {
        "hash": hashlib.sha256(hashed).hexdigest(),
        "kind": kind,
        "createdAt": int(time.time() * 1000),
        "source": named(session),
        "content": content,
        "meta": {**known, "tokenEstimate": math.ceil(utf16_length(content) / 4)},
    }


class Library:
    def __init__(self, app: App) -> None:
        self._folder = app.home / "payloads"
        self._tags = self._folder / "tags.json"

    def add(self, payload: Row) -> Row:
        """Returns it as stored: the same content keeps its first date."""
        path = self._path(payload["hash"])
        try:
            return self._read(path)
        except _OtherVersion:
            raise
        except ThreadleError:
            private_folder(path.parent)
        if payload["kind"] != "files":
            write_atomically(path.with_suffix(".md"), payload["content"].encode())
        write_atomically(path, json_bytes({"schemaVersion": VERSION, **payload}))
        return payload

    def get(self, name: str) -> Row:
        """`name` is a hash or its unique start, here and below."""
        return self._read(self._path(self.whole_hash(name)))

    def whole_hash(self, name: str) -> str:
        start = name.strip().lower()
        is_hash = re.fullmatch("[0-9a-f]{4,64}", start)
        found = list((self._folder / start[:2]).glob(f"{start}*.json")) if is_hash else []
        if len(found) > 1:
            raise UsageError(f'{len(found)} payloads start with "{start}". Give more of the hash.')
        if not found:
            raise NotFound(f'there is no payload "{name[:80]}". `threadle library` lists them.')
        return found[0].stem

    def listed(
        self,
        *,
        query: str | None = None,
        kind: str | None = None,
        tags: Iterable[str] = (),
        session: Session | None = None,
    ) -> Listed:
        """Newest first. Every word of `query` must be in the content, title, source or tags."""
        listed, tags_of = Listed([], []), self._all_tags()
        words = (query or "").casefold().split()
        for path in self._folder.glob("??/*.json"):
            try:
                payload = self._read(path)
            except ThreadleError as error:
                listed.problems.append(str(error))
                continue
            content, title = payload["content"], payload["meta"].get("sourceTitle")
            row = {key: payload[key] for key in ("hash", "kind", "createdAt", "source")}
            row |= {"chars": utf16_length(content), "preview": content[:_PREVIEW_CHARS]}
            row |= {"title": title, "tags": tags_of.get(path.stem, [])}
            texts = [content, title or "", row["source"]["sessionId"], *row["tags"]]
            text = "\n".join(texts).casefold() if words else ""
            is_of_kind = kind in (None, row["kind"])
            if is_of_kind and is_wanted(row, tags, session) and all(w in text for w in words):
                listed.rows.append(row)
        listed.rows.sort(key=lambda row: (-row["createdAt"], row["hash"]))
        return listed

    def tags(self, name: str) -> list[str]:
        return self._all_tags().get(self.whole_hash(name), [])

    def retag(
        self, name: str, add: Iterable[str], drop: Iterable[str] = (), *, anew: bool = False
    ) -> list[str]:
        payload_hash = self.whole_hash(name)
        with locked(self._folder):
            tags_of = self._all_tags()
            tags = retagged([] if anew else tags_of.get(payload_hash, []), add, drop)
            self._store_tags({**tags_of, payload_hash: tags})
        return tags

    def remove(self, name: str) -> str:
        payload_hash = self.whole_hash(name)
        with locked(self._folder):
            if payload_hash in (tags_of := self._all_tags()):
                self._store_tags({**tags_of, payload_hash: []})
            for suffix in (".md", ".json"):
                self._path(payload_hash).with_suffix(suffix).unlink(missing_ok=True)
        return payload_hash

    def _path(self, payload_hash: str) -> Path:
        return self._folder / payload_hash[:2] / f"{payload_hash}.json"

    def _read(self, path: Path) -> Row:
        try:
            payload: Row = _json_in(path)
            if structure(payload, Payload).hash != path.stem or not re.fullmatch(HASH, path.stem):
                raise Refused("its hash is not its name")
        except _OtherVersion:
            raise
        except Refused as error:
            why = "; ".join(error.problems)
            raise Refused(f"the payload {path} is damaged: {why}. Remove it.") from None
        return {"meta": {}, **payload}

    def _all_tags(self) -> dict[str, list[str]]:
        if not self._tags.exists():
            return {}
        try:
            return structure({"tags": _json_in(self._tags)}, _TagFile).tags
        except _OtherVersion:
            raise
        except Refused as error:
            why = "; ".join(error.problems)
            raise Refused(f"{self._tags} is damaged: {why}. Mend or remove it.") from None

    def _store_tags(self, tags_of: dict[str, list[str]]) -> None:
        # With no `schemaVersion`: the TypeScript threadle takes every key for a hash.
        write_atomically(self._tags, json_bytes({k: tags for k, tags in tags_of.items() if tags}))


def is_wanted(row: Row, tags: Iterable[str], session: Session | None) -> bool:
    is_tagged = {tag.casefold() for tag in tags} <= {tag.casefold() for tag in row["tags"]}
    return is_tagged and (session is None or row["source"] == named(session))


def retagged(kept: Iterable[str], add: Iterable[str], drop: Iterable[str]) -> list[str]:
    dropped = {tag.strip().casefold() for tag in drop}
    by_folded = {tag.casefold(): tag for tag in checked_tags([*kept, *add])}
    tags = [tag for folded, tag in by_folded.items() if folded not in dropped]
    if len(tags) > MOST_TAGS:
        raise UsageError(f"a payload has at most {MOST_TAGS} tags, not {len(tags)}")
    return tags


def checked_tags(given: Iterable[str]) -> list[str]:
    tags = [tag for tag in map(str.strip, given) if tag]
    for tag in tags:
        if len(tag) > MOST_TAG_CHARS or not tag.isprintable():
            raise UsageError(
                f"a tag is one line of at most {MOST_TAG_CHARS} characters, not {tag[:60]!r}"
            )
    return tags


def _json_in(path: Path) -> Any:
    """The file's JSON, without its version."""
    try:
        document = parse_json_file(path.read_bytes())
    except OSError as error:
        raise Refused(str(error.strerror)) from None
    except ValueError as error:
        raise Refused(str(error)) from None
    if problem := version_problem(document, VERSION):
        raise _OtherVersion(f"{path}: {problem}")
    if isinstance(document, dict):
        document.pop("schemaVersion", None)
    return document
