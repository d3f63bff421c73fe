import time
from pathlib import Path

from threadle.cli.command import DIRECTORY, Command, argument, flag
from threadle.errors import ThreadleError, UsageError
from threadle.sdk.services import Backups
from threadle.store.files import json_bytes, write_atomically
from threadle.store.graphs import MAX_FILE_BYTES
from threadle_authoring.exchange import export_graph, file_name


class Export(Command):
    words = (
        argument(
            "target",
            "A recipe, a template, a file, or a saved graph's id or name. Without it, a backup.",
            optional=True,
        ),
        argument(
            "out", "The file to write; - is stdout (default: threadle-NAME.json).", optional=True
        ),
        flag("backup", "Write all your graphs, jobs, nodes and settings: `export --backup [OUT]`."),
        flag("with-secrets", "In a backup, keep notifiers, and your MCP servers' keys."),
        flag("force", "Replace a file that has other content."),
        DIRECTORY,
    )

    def handle(self) -> None:
        if self.option("backup") or self.argument("target") is None:
            self._back_up()
            return
        if self.option("with-secrets"):
            raise UsageError("--with-secrets is for a backup, and not for a graph")
        document, notices = export_graph(self.app, self.argument("target"), self.directory)
        for notice in notices:
            self.err.line(f"· {notice}")
        slug, what = file_name(document["name"]), f'"{document["name"]}"'
        self._write(document, self.argument("out"), slug, what, 0o666)

    def _back_up(self) -> None:
        if self.argument("out") is not None:
            raise UsageError("--backup takes only the file to write, and no graph")
        backups = self.service(Backups, "backup")
        backup = backups.make(self, with_secrets=self.option("with-secrets"))
        slug, what = time.strftime("backup-%Y-%m-%dT%H-%M-%S"), f"{len(backup['files'])} file(s)"
        self._write(backup, self.argument("target"), slug, f"a backup of {what}", 0o600)

    def _write(self, document: object, out: str | None, slug: str, what: str, mode: int) -> None:
        content = json_bytes(document)
        if len(content) > MAX_FILE_BYTES:
            raise ThreadleError(
                f"{what} would take over {MAX_FILE_BYTES >> 20} MiB, which is more than `import` "
                f"reads. Copy {self.app.home} itself instead."
            )
        if out == "-":
            self.out.write(content.decode())
            return
        path = Path(out or ".")
        path = path / f"threadle-{slug}.json" if path.is_dir() else path
        if path.exists() and not path.is_file():
            path.write_bytes(content)
        elif path.exists() and path.read_bytes() not in (b"", content) and not self.option("force"):
            raise ThreadleError(f"{path} exists already. Name another file, or pass --force.")
        else:
            write_atomically(path, content, mode)
        self.out.line(f"✓ exported {what} to {path}", "green")
