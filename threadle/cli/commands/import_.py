from pathlib import Path
from typing import Any

from threadle.actions.backup import CATEGORIES, RESTORED_BY_DEFAULT
from threadle.actions.library import import_graph
from threadle.actions.restore import read_backup, restore_backup
from threadle.cli.command import DIRECTORY, JSON, Command, argument, flag, value
from threadle.errors import UsageError

_ON_REQUEST = [name for name in CATEGORIES if name not in RESTORED_BY_DEFAULT]


class Import(Command):
    words = (
        argument("file", "A graph file, or a backup."),
        flag("accept-imported", "Confirm it now, rather than at its first run."),
        value("with", f"WHAT: of a backup, also {', '.join(_ON_REQUEST)} or all.", repeats=True),
        DIRECTORY,
        JSON,
    )

    def handle(self) -> None:
        if backup := read_backup(Path(self.argument("file"))):
            self._restore(backup)
            return
        if self.option("with"):
            raise UsageError("--with is for a backup, and this file is none")
        confirmed = self.option("accept-imported")
        graph = import_graph(
            self.app, Path(self.argument("file")), confirmed=confirmed, directory=self.directory
        )
        if self.option("json"):
            self.out.json(graph._asdict())
            return
        self.out.line(f'✓ imported workflow "{graph.name}" ({graph.id})', "green")
        for line in graph.manifest:
            self.out.line(f"· executes {line}")
        for note in graph.notes:
            self.out.line(f"· {note}")
        for warning in graph.warnings:
            self.out.line(f"⚠ {warning}", "yellow")
        for problem in (*graph.problems, *graph.missing):
            self.out.line(f"· before it can run: {problem}", "yellow")
        if not confirmed:
            self.out.line("· its first run asks you to confirm it")

    def _restore(self, backup: dict[str, Any]) -> None:
        asked = self.option("with")
        if unknown := set(asked) - {"all", *CATEGORIES}:
            raise UsageError(f'--with takes {", ".join(_ON_REQUEST)} or all, not "{min(unknown)}"')
        if self.option("accept-imported"):
            raise UsageError("a backup's graphs are confirmed one by one, each at its first run")
        more = [name for name in _ON_REQUEST if name in asked or "all" in asked]
        report = restore_backup(self.app, backup, [*RESTORED_BY_DEFAULT, *more])
        if self.option("json"):
            self.out.json(report)
            return
        self.out.line(f"✓ restored {len(report['written'])} file(s)", "green")
        for each in report["skipped"]:
            self.out.line(f"· skipped {each['path']}: {each['why']}", "yellow")
        if flags := " ".join(f"--with {name}" for name in report["notAskedFor"]):
            self.out.line(f"· if you trust the backup, add: {flags}")
        if any(path.startswith("graphs/") for path in report["written"]):
            self.out.line("· the first run of each graph asks you to confirm it")
