"""`threadle nodes` and its sub-commands."""

from __future__ import annotations

from threadle import Command, UsageError, argument, flag, value
from threadle_custom_nodes.manage import list_nodes, remove_node, set_enabled

_ACTIONS = {
    "list": (),
    "new": ("kind", "project"),
    "test": ("input", "in", "param", "param-file", "accept-imported"),
    "import": (),
    "enable": (),
    "disable": (),
    "remove": (),
}


class Nodes(Command):
    words = (
        argument("action", f"One of {', '.join(_ACTIONS)}; list by default.", optional=True),
        argument("name", "A node's id; for import, a git URL, a folder or a pack.", optional=True),
        value("kind", "KIND: for new: python (the default), typescript or command."),
        flag("project", "For new: put it in the project's .threadle/nodes."),
        value("input", "TEXT: for test: the main input (default: stdin)."),
        value("in", "NAME=TEXT: for test: a named input.", repeats=True),
        value("param", "NAME=VALUE: for test: one of the node's params.", repeats=True),
        value("param-file", "NAME=PATH: for test: read a param from a file.", repeats=True),
        flag("accept-imported", "For test: confirm a project's node."),
        value("dir", "PATH: the project directory (default: the current one)."),
        flag("json", "Print one JSON document on stdout."),
    )
    details = """\
threadle nodes new shout --kind typescript
threadle nodes test shout --input hello --param suffix='?'
threadle nodes import starter
threadle nodes import git@example.com:team/nodes.git"""

    def handle(self) -> int | None:
        action, name = self.action(_ACTIONS), self.argument("name")
        if (action == "list") != (name is None):
            needs = "takes no name" if name else "needs a name"
            raise UsageError(f"`threadle nodes {action}` {needs}. See `threadle help nodes`.")
        for other, flags in _ACTIONS.items():
            for word in flags if other != action else ():
                if self.option(word) not in (None, False, []):
                    raise UsageError(f"--{word} goes with `threadle nodes {other}`")
        code: int | None = getattr(self, f"_{action}")(name)
        return code

    def _list(self, _: None) -> None:
        if self.names_a_server:
            rows = self.server().call("GET /api/custom-nodes", projectDir=self.directory)
        else:
            rows = [node.to_json() for node in list_nodes(self.app, self.directory)]
        columns = {
            **{"id": "id", "status": "status", "origin": "origin"},
            "about": lambda row: row["error"] or row["description"],
        }
        self.show(rows, columns, "custom nodes; try `threadle nodes import starter`, or `new NAME`")

    def _new(self, name: str) -> None:
        from threadle_custom_nodes.scaffold import new_node

        project = self.directory if self.option("project") else None
        file = new_node(self.app, name, self.option("kind") or "python", project)
        node_id = file.parent.name
        self._done(
            {"id": node_id, "path": str(file.parent)},
            f"edit {file}, then try it: threadle nodes test {node_id} --input hello",
        )

    def _test(self, name: str) -> int:
        from threadle_custom_nodes.trial_command import test

        return test(self, name)

    def _import(self, source: str) -> int:
        import trio

        from threadle_custom_nodes.importing import import_nodes

        results = trio.run(import_nodes, self.app, source)
        for node_id, path, error, warnings in results:
            for warning in warnings:
                self.err.line(f"⚠ {warning}", "yellow")
            if error:
                self.err.line(f"✗ {node_id}: {error}", "red")
            elif path and not self.option("json"):
                self.out.line(f"✓ imported {node_id} to {path}", "green")
                if (path / "package.json").exists() and not (path / "node_modules").exists():
                    self.out.line("· if it has dependencies, run `npm install` there", "dim")
        if self.option("json"):
            self.out.json([{"id": i, "path": p and str(p), "error": e} for i, p, e, _ in results])
        return int(any(result.error for result in results))

    def _enable(self, name: str, enabled: bool = True) -> None:
        node_id = set_enabled(self.app, name, enabled, self.directory)
        state = "enabled" if enabled else "disabled"
        self._done({"id": node_id, "enabled": enabled}, f"{node_id} is {state}")

    def _disable(self, name: str) -> None:
        self._enable(name, False)

    def _remove(self, name: str) -> None:
        place = remove_node(self.app, name, self.directory)
        self._done({"id": name, "path": str(place)}, f"removed {name}; its files are in {place}")

    def _done(self, document: dict[str, object], line: str) -> None:
        if self.option("json"):
            self.out.json(document)
        else:
            self.out.line(f"✓ {line}", "green")
