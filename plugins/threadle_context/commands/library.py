"""`threadle library` and its sub-commands."""

from __future__ import annotations

import time

from threadle import RunResult, Session, UsageError, argument, flag, run_target, value
from threadle.cli.command import PORT
from threadle.cli.foreground import ForegroundCommand
from threadle.cli.run_flags import option_fields
from threadle_context import graphs
from threadle_context.attaching import attach
from threadle_context.commands.words import KINDS, MAX_SPEND, SESSION, chosen, refuse_a_server
from threadle_context.extraction import extract
from threadle_context.library import Library, Row, checked_tags
from threadle_context.lineage import handovers
from threadle_context.node_types import ATTACHMENT, Extraction
from threadle_context.remote_library import RemoteLibrary
from threadle_context.sessions import session_named

# What each takes after its own name, and its flags.
_ACTIONS = {
    "list": ("", ("query", "kind", "tag", "session")),
    "show": ("HASH", ()),
    "add": ("SESSION", ("kind", "tag", "contents", "provider", "model", "ask", "max-spend")),
    "tag": ("HASH", ("tag", "untag")),
    "remove": ("HASH", ()),
    "attach": ("HASH GRAPH [NODE]", ()),
}
_ONLY_FOR = {
    "contents": "files",
    **dict.fromkeys(("provider", "model", "ask", "max-spend"), "summary"),
}


def _source(name: Row) -> str:
    return f"{name['provider']}:{name['sessionId']}"


class LibraryCommand(ForegroundCommand):
    takes_run_options = False
    words = (
        argument("action", f"One of {', '.join(_ACTIONS)}; list by default.", optional=True),
        argument("name", f"A payload's hash or its start. For add: {SESSION}", optional=True),
        argument("graph", "For attach: a saved graph's id.", optional=True),
        argument("node", "For attach: its context node, if it has several.", optional=True),
        value(
            "kind", "KIND: excerpt (the default for add), files, or summary, which an agent writes."
        ),
        value("tag", "TAG: add this tag; for list, demand it.", repeats=True),
        value("untag", "TAG: for tag: take this one off.", repeats=True),
        value("query", "WORDS: for list: only payloads that hold them all."),
        value("session", "SESSION: for list: only those taken from it."),
        flag("contents", "For files: add the changed files' content, except for secrets."),
        value("provider", "ID: for a summary: who writes it."),
        value("model", "NAME: for a summary: the model."),
        value("ask", "TEXT: for a summary: what else to ask for."),
        MAX_SPEND,
        PORT,
    )
    details = """\
threadle library add last --kind summary --tag auth
threadle library --query "token refresh"
threadle library show 3fa9c1
threadle library tag 3fa9c1 --tag reviewed --untag auth
threadle library attach 3fa9c1 8c1d02aa"""

    def handle(self) -> int | None:
        action = chosen("the action", self.argument("action") or "list", {a: a for a in _ACTIONS})
        usage, flags = _ACTIONS[action]
        given = [word for name in ("name", "graph", "node") if (word := self.argument(name))]
        if not len(usage.split()) - usage.count("[") <= len(given) <= len(usage.split()):
            shape = f"threadle library {action} {usage}".strip()
            raise UsageError(f"write `{shape}`. See `threadle help library`.")
        for word in {word for _, others in _ACTIONS.values() for word in others} - {*flags}:
            if self.option(word):
                raise UsageError(f"--{word} does not go with `threadle library {action}`")
        if action in ("add", "attach"):
            refuse_a_server(self, f"library {action}")
        self._library = RemoteLibrary(self.server()) if self.names_a_server else Library(self.app)
        code: int | None = getattr(self, f"_{action}")(*given)
        return code

    def _list(self) -> None:
        kind, session = self.option("kind"), self.option("session")
        rows, problems = self._library.listed(
            query=self.option("query"),
            kind=kind and chosen("--kind", kind, KINDS),
            tags=self.option("tag"),
            session=session and self._session(session),
        )
        columns = {
            "hash": lambda row: row["hash"][:12],
            "kind": "kind",
            "made": lambda row: time.strftime("%F %R", time.localtime(row["createdAt"] / 1000)),
            "chars": "chars",
            "tags": lambda row: ",".join(row["tags"]),
            "session": lambda row: _source(row["source"]),
            "title": lambda row: (row["title"] or "")[:60],
        }
        self.warn(problems)
        self.show(rows, columns, "payloads")

    def _session(self, name: str) -> Session:
        """A session's payloads outlive a session, so a whole name is taken as it is."""
        sources = {_source(row["source"]): row["source"] for row in self._library.listed().rows}
        if source := sources.get(name):
            return Session(source["provider"], source["sessionId"])
        if self.names_a_server:
            row = self.server().call(
                "GET /api/sessions/named", name=name, projectDir=self.directory
            )
            return Session(row["provider"], row["id"])
        return session_named(self.app, name, self.directory)

    def _show(self, name: str) -> None:
        payload, tags = self._library.get(name), self._library.tags(name)
        remote = self.names_a_server
        injects = (
            self.server().call("GET /api/lineage")["injects"] if remote else handovers(self.app)
        )
        onward = [row for row in injects if row["payloadHash"] == payload["hash"]]
        if self.option("json"):
            self.out.json({**payload, "tags": tags, "injects": onward})
            return
        # Only the content goes to stdout, so that it can be piped.
        tagged = f", tagged {', '.join(tags)}" if tags else ""
        self.err.line(f"· {payload['kind']} of {_source(payload['source'])}{tagged}", "dim")
        for row in onward:
            self.err.line(f"· went into {_source(row['result'])} ({row['mode']})", "dim")
        self.out.line(payload["content"])

    def _add(self, name: str) -> int:
        kind = chosen("--kind", self.option("kind") or "excerpt", KINDS)
        for word, needed in _ONLY_FOR.items():
            if self.option(word) and kind != KINDS[needed]:
                raise UsageError(f"--{word} goes with --kind {needed}")
        checked_tags(self.option("tag"))
        session = session_named(self.app, name, self.directory)
        if kind == "distilled-summary":
            graph = graphs.summary_graph(session)
            fields = {**option_fields(self), "directory": self.directory}
            options = graphs.job_options(prompt=self.option("ask") or "", **fields)
            return self.drive(lambda view: run_target(self.app, graph, options, view))
        wanted = Extraction(snapshot_contents=self.option("contents"))
        payload = Library(self.app).add(extract(self.app, session, kind, wanted))
        self._tell(*self._added(payload["hash"]))
        return 0

    def conclude(self, result: RunResult) -> tuple[Row, list[str]]:
        summary = result.nodes[graphs.CONTEXT].value
        return (
            self._added(summary.attachments[ATTACHMENT])
            if summary and summary.attachments
            else ({}, [])
        )

    def _added(self, payload_hash: str) -> tuple[Row, list[str]]:
        tags = self._library.retag(payload_hash, self.option("tag"))
        return {"hash": payload_hash, "tags": tags}, [f"✓ payload {payload_hash}"]

    def _tag(self, name: str) -> None:
        tags = self._library.retag(name, self.option("tag"), self.option("untag"))
        self._tell({"tags": tags}, [f"✓ tags: {', '.join(tags) or 'none'}"])

    def _remove(self, name: str) -> None:
        payload_hash = self._library.remove(name)
        self._tell({"hash": payload_hash}, [f"✓ removed payload {payload_hash}"])

    def _attach(self, name: str, graph_id: str, node_name: str | None = None) -> None:
        node, is_wired = attach(self.app, name, graph_id, node_name)
        if is_wired:
            self.warn([f'node "{node}" has a wire, and a session on it goes before the payload'])
        self._tell({"graphId": graph_id, "node": node}, [f'✓ attached to "{node}" of {graph_id}'])

    def _tell(self, facts: Row, lines: list[str]) -> None:
        if self.option("json"):
            self.out.json(facts)
        else:
            self.out.line("\n".join(lines))
