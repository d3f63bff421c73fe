from __future__ import annotations

from typing import Any

from cleo.io.inputs.argument import Argument

from threadle import JSON, one_line, value
from threadle.cli.command import PORT
from threadle_sessions.commands.base import IndexCommand, moment
from threadle_sessions.search import search


class Search(IndexCommand):
    words = (
        Argument("words", is_list=True, description="What a message must hold, in any order."),
        value("limit", "N: at most this many messages, newest first (default: 20)."),
        JSON,
        PORT,
    )
    details = (
        "Whole words match, in any letter case; nothing is an operator. Prompts, answers and\n"
        "tool calls are searched, but not what tools returned. Put -- before a word that starts\n"
        "with a dash. `threadle sessions show SESSION --offset N` opens a result."
    )

    def handle(self) -> None:
        text, limit = " ".join(self.argument("words")), self.number("limit", 20)
        if self.names_a_server:
            found = self.server().call("GET /api/search", q=text, limit=limit)
        else:
            found = search(self.app, text, limit, self.progress)
        if self.option("json"):
            self.out.json(found)
        elif not found["results"]:
            self.out.line("(no matches)")
        else:
            for hit in found["results"]:
                self._print(hit)
        self.warn(found["warnings"])
        if not found["complete"]:
            self.warn(["the server is still indexing, so there may be more"])

    def _print(self, hit: dict[str, Any]) -> None:
        where = f"{hit['provider']}:{hit['sessionId']}  #{hit['messageIndex']} {hit['role']}"
        facts = (where, moment(hit["time"]), one_line(hit["title"], 50))
        self.out.line("  ".join(filter(None, facts)), "dim")
        shown, end, text = "  ", 0, hit["snippet"]
        for match in hit["matches"]:
            shown += self.out.styled(text[end : match["start"]])
            shown += self.out.styled(text[match["start"] : (end := match["end"])], "yellow")
        self.out.write(f"{shown}{self.out.styled(text[end:])}\n")
