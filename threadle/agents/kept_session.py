"""One session, as its provider's store has it now. All of this blocks."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from threadle.agents.contract import Provider
from threadle.agents.stored import Message, Scan, SessionReader, Source
from threadle.app import App
from threadle.graph.values import BLANK_LINE, Session


class KeptSession(NamedTuple):
    session: Session
    reader: SessionReader
    source: Source

    @classmethod
    def find(cls, app: App, session: Session) -> KeptSession | None:
        """None also if its provider is unknown, or cannot read its sessions."""
        provider = app.registry.all(Provider).get(session.provider)
        reader = provider.reader() if provider else None
        source = reader.source(session.id) if reader else None
        return cls(session, reader, source) if reader and source else None

    def scan(self) -> Scan:
        return self.reader.scan(self.source)

    def messages(self) -> Iterator[Message]:
        for page in self.reader.pages(self.source):
            yield from page.messages

    def is_busy(self) -> bool:
        return self.reader.statuses().get(self.session.id, "idle") != "idle"

    def last_reply(self) -> str | None:
        reply = None
        for message in self.messages():
            if message.role == "assistant":
                texts = (block.text for block in message.blocks if block.kind == "text")
                reply = BLANK_LINE.join(filter(str.strip, texts)) or reply
        return reply
