from pathlib import Path
from typing import Any

from threadle.cli.command import DIRECTORY, JSON, Command, argument, flag, value
from threadle.errors import Refused, UsageError
from threadle.graph.json_file import parse_json_file
from threadle.sdk.services import Backups
from threadle.store.graphs import MAX_FILE_BYTES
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
        if backup := _read_backup(Path(self.argument("file"))):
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
        self.service(Backups, "backup").restore(self, backup, self.option("with"))


def _read_backup(path: Path) -> dict[str, Any] | None:
    """The backup that the file holds, or None for any other file. A pipe is left unread, for
    whoever takes it for a graph."""
    content = b""
    try:
        if path.is_file() and path.stat().st_size <= MAX_FILE_BYTES:
            document = parse_json_file(content := path.read_bytes())
            if isinstance(document, dict) and "/backup@" in str(document.get("$schema")):
                return document
    except (OSError, ValueError) as error:
        if b"/backup@" in content[:200]:
            raise Refused(f"the backup {path} is not valid JSON: {error}") from None
    return None
