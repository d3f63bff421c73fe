from __future__ import annotations

from pathlib import Path
from typing import Any
from urllib.parse import quote

from cleo.io.inputs.option import Option

from threadle import JSON, UsageError, argument, flag, one_line, value
from threadle.cli.command import PORT
from threadle.cli.output import time_since
from threadle_sessions.commands.base import IndexCommand
from threadle_sessions.commands.session_view import print_session
from threadle_sessions.forgetting import forget
from threadle_sessions.index import current_index
from threadle_sessions.listing import described, list_sessions, subagents
from threadle_sessions.naming import session_named
from threadle_sessions.transcript import Transcript

Row = dict[str, Any]

_FLAGS = {"list": ("query", "provider", "limit"), "show": ("limit", "offset", "full"), "forget": ()}
_FARTHEST = 1_000_000_000
_COLUMNS = {
    "provider": "provider",
    "title": lambda row: "(forgotten)" if row["forgotten"] else one_line(row["title"], 48),
    "agent": "agent",
    "status": "status",
    "updated": lambda row: row["updatedAt"] and time_since(row["updatedAt"]),
    "id": "id",
    "project": "projectDir",
}


class Sessions(IndexCommand):
    words = (
        argument("action", "list (the default), show or forget.", optional=True),
        argument("session", "PROVIDER:ID, an id, its start, or last.", optional=True),
        Option("query", "q", False, description="WORDS: in its title, id or directory."),
        value("provider", "ID: only this provider's."),
        value("dir", "PATH: only those in or below it; for `last`, the project."),
        value("limit", "N: at most this many sessions (default: 40) or messages (100)."),
        value("offset", "N: with show, the first message; --offset=-N counts from the end."),
        flag("full", "With show, print thinking, tool calls and results whole."),
        JSON,
        PORT,
    )
    details = (
        "show    prints a session's facts, subagents, files and messages\n"
        "forget  removes its text and title from threadle's index for good, and keeps its usage"
    )

    def handle(self) -> None:
        action, name = self.action(_FLAGS), self.argument("session")
        for option in {option for flags in _FLAGS.values() for option in flags}:
            if self.option(option) and option not in _FLAGS[action]:
                raise UsageError(f"`threadle sessions {action}` takes no --{option}")
        if action == "list" and name is not None:
            raise UsageError("`threadle sessions list` takes no session. To filter, use --query.")
        if action == "list":
            self._list()
        elif not name:
            raise UsageError(f"missing session: `threadle sessions {action} SESSION`")
        elif action == "show":
            self._show(name)
        else:
            self._forget(name)

    def _list(self) -> None:
        query, provider = self.option("query"), self.option("provider")
        limit = self.number("limit", 40)
        # A project may be gone while its sessions are not.
        directory = self.option("dir") and str(Path(self.option("dir")).expanduser().resolve())
        if self.names_a_server:
            ask = self.server().call
            rows = ask(
                "GET /api/sessions", q=query, provider=provider, projectDir=directory, limit=limit
            )
            warnings = ask("GET /api/sessions/warnings")["warnings"]
        else:
            with current_index(self.app, provider, self.progress) as index:
                rows = list_sessions(
                    index, query=query, provider=provider, directory=directory or None, limit=limit
                )
                warnings = index.warnings()
        self.show(rows, _COLUMNS, "sessions")
        self.warn(warnings)

    def _show(self, name: str) -> None:
        offset, limit = self.number("offset", 0, -_FARTHEST, _FARTHEST), self.number("limit", 100)
        if self.names_a_server:
            ask = self.server().call
            session = ask("GET /api/sessions/named", name=name, projectDir=self.directory)
            page = ask(f"GET {_path(session, 'transcript')}", offset=offset, limit=limit)
            files, children = (ask(f"GET {_path(session, part)}") for part in ("files", "children"))
        else:
            with current_index(self.app, None, self.progress) as index:
                row = session_named(index, name, self.directory)
                transcript = Transcript(index, row)
                (session,), children = described(index, [row]), subagents(index, row)
                page, files = transcript.page(offset, limit), transcript.files()
        shown = {"session": session, "children": children, "files": files, **page}
        if self.option("json"):
            self.out.json(shown)
        else:
            print_session(self, shown, full=self.option("full"))
        self.warn(list(dict.fromkeys([*session["flaws"], *page["flaws"]])))

    def _forget(self, name: str) -> None:
        if self.names_a_server:
            ask = self.server().call
            session = ask(
                "GET /api/sessions/named", name=name, projectDir=self.directory, deletedToo="true"
            )
            gone = ask(f"POST {_path(session, 'forget')}")
        else:
            with current_index(self.app, None, self.progress) as index:
                gone = forget(index, session_named(index, name, self.directory, deleted_too=True))
        if self.option("json"):
            self.out.json(gone)
            return
        others = f" and {gone['subagents']} subagent(s)" if gone["subagents"] else ""
        self.out.line(f"✓ forgot the text of {gone['provider']}:{gone['id']}{others}")
        self.out.line(f"· its usage stays, and {gone['provider']} keeps its own transcript")
        if gone["jobs"]:
            self.out.line(
                f"· the journal keeps the prompts and answers of {', '.join(gone['jobs'])} "
                "until `threadle prune` removes them"
            )


def _path(session: Row, part: str) -> str:
    return f"/api/sessions/{quote(session['provider'])}/{part}/{quote(session['id'])}"
