"""A server's library, with the methods of `Library` that a command needs."""

from __future__ import annotations

from collections.abc import Iterable
from urllib.parse import quote

from threadle import Session
from threadle.services import ServerClient
from threadle_context.library import Listed, Row, is_wanted, retagged


class RemoteLibrary:
    def __init__(self, server: ServerClient) -> None:
        self._ask = server.call

    def get(self, name: str) -> Row:
        return dict(self._ask(f"GET /api/payloads/{quote(name, safe='')}"))

    def listed(
        self,
        *,
        query: str | None = None,
        kind: str | None = None,
        tags: Iterable[str] = (),
        session: Session | None = None,
    ) -> Listed:
        rows = self._ask("GET /api/payloads", q=query, kind=kind)
        return Listed([row for row in rows if is_wanted(row, tags, session)], [])

    def tags(self, name: str) -> list[str]:
        payload_hash = self.get(name)["hash"]
        return next((row["tags"] for row in self.listed().rows if row["hash"] == payload_hash), [])

    def retag(self, name: str, add: Iterable[str], drop: Iterable[str] = ()) -> list[str]:
        body = {"tags": retagged(self.tags(name), add, drop)}
        return list(self._ask(f"POST /api/payloads/{quote(name, safe='')}/tags", body)["tags"])

    def remove(self, name: str) -> str:
        payload_hash: str = self.get(name)["hash"]
        self._ask(f"DELETE /api/payloads/{payload_hash}")
        return payload_hash
