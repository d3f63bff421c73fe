from pathlib import Path
from typing import Any

from threadle.actions.backup_format import JOBS, by_reason
from threadle.actions.restore import read_backup, restore_backup
from threadle.cli.command import DIRECTORY, JSON, Command, argument, flag, value
from threadle.errors import UsageError
from threadle_authoring.exchange import import_graph


class Import(Command):
    words = (
        argument("file", "A graph file, or a backup."),
        flag("accept-imported", "Confirm it now, rather than at its first run."),
        value("with", "WHAT: of a backup, also such as nodes or settings, or all.", repeats=True),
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
        if self.option("accept-imported"):
            raise UsageError("a backup's graphs are confirmed one by one, each at its first run")
        report = restore_backup(self.app, backup, also=self.option("with"))
        if self.option("json"):
            self.out.json(report)
            return
        self.out.line(f"✓ restored {len(report['written'])} file(s)", "green")
        for line in by_reason(report["skipped"]):
            self.out.line(f"· skipped {line}", "yellow")
        if flags := " ".join(f"--with {name}" for name in report["notAskedFor"]):
            self.out.line(f"· if you trust the backup, add: {flags}")
        if any(path.startswith("graphs/") for path in report["written"]):
            self.out.line("· the first run of each graph asks you to confirm it")
        if any(path.startswith(f"{JOBS}/") for path in report["written"]):
            self.out.line("· a job that had not ended is cancelled; `threadle resume` takes it up")
