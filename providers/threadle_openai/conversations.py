"""Sessions, for a server that keeps none.

Each turn is a file that names the one before. A session's id is that of its last turn, so a
retry or a resume goes on from exactly where it first did.
"""

import json
import uuid
from pathlib import Path

from threadle import UnknownSession, json_bytes, private_folder, write_atomically

Message = dict[str, str]


class Conversations:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def messages(self, session: str | None) -> list[Message]:
        messages: list[Message] = []
        while session:
            try:
                turn = json.loads(self._path(session).read_bytes())
            except (OSError, ValueError):
                raise UnknownSession(
                    f'{self.folder} has no turn "{session}". Start a new run.'
                ) from None
            messages[:0], session = turn["messages"], turn["after"]
        return messages

    def add(self, after: str | None, messages: list[Message]) -> str:
        private_folder(self.folder)
        session = str(uuid.uuid4())
        write_atomically(self._path(session), json_bytes({"after": after, "messages": messages}))
        return session

    def _path(self, session: str) -> Path:
        return self.folder / f"{uuid.UUID(session)}.json"
