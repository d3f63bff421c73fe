import time
from pathlib import Path

from threadle import WorkflowFormat
from threadle.actions.formats import workflow_suffixes
from threadle.cli.command import DIRECTORY, Command, argument, flag, value
from threadle.errors import ThreadleError, UsageError
from threadle.sdk.services import Backups
from threadle.store.files import json_bytes, write_atomically
from threadle.store.graphs import MAX_FILE_BYTES
from threadle_authoring.exchange import export_file, file_name


class Export(Command):
    words = (
        argument(
            "target",
            "A recipe, a template, a file, or a saved graph's id or name. Without it, a backup.",
            optional=True,
        ),
        argument(
            "out",
            "The file to write, .json or .yaml; - is stdout (default: threadle-NAME.json).",
            optional=True,
        ),
        value("format", "NAME: json or yaml, where the name of the file does not say."),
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
        suffix = self._suffix()
        content, name, notices = export_file(
            self.app, self.argument("target"), self.directory, suffix
        )
        for notice in notices:
            self.err.line(f"· {notice}")
        self._write(content, self.argument("out"), file_name(name) + suffix, f'"{name}"', 0o666)

    def _suffix(self) -> str:
        own = Path(self.argument("out") or "").suffix.lower()
        if (name := self.option("format")) is None:
            return own if own in workflow_suffixes(self.app) else ".json"
        formats = self.app.registry.all(WorkflowFormat).values()
        known = {"json": (".json",)} | {each.id: each.suffixes for each in formats if each.dump}
        if name not in known:
            raise UsageError(f'--format: there is no "{name}". It takes: {", ".join(known)}.')
        if own in workflow_suffixes(self.app) and own not in known[name]:
            raise UsageError(f"--format {name} cannot go into a {own} file. Leave it out.")
        return known[name][0]

    def _back_up(self) -> None:
        if self.argument("out") is not None:
            raise UsageError("--backup takes only the file to write, and no graph")
        if self.option("format"):
            raise UsageError("--format is for a graph, and not for a backup")
        backups = self.service(Backups, "backup")
        backup = backups.make(self, with_secrets=self.option("with-secrets"))
        name = time.strftime("backup-%Y-%m-%dT%H-%M-%S.json")
        what = f"a backup of {len(backup['files'])} file(s)"
        self._write(json_bytes(backup), self.argument("target"), name, what, 0o600)

    def _write(self, content: bytes, out: str | None, name: str, what: str, mode: int) -> None:
        if len(content) > MAX_FILE_BYTES:
            raise ThreadleError(
                f"{what} would take over {MAX_FILE_BYTES >> 20} MiB, which is more than `import` "
                f"reads. Copy {self.app.home} itself instead."
            )
        if out == "-":
            self.out.write(content.decode())
            return
        path = Path(out or ".")
        path = path / f"threadle-{name}" if path.is_dir() else path
        if path.exists() and not path.is_file():
            path.write_bytes(content)
        elif path.exists() and path.read_bytes() not in (b"", content) and not self.option("force"):
            raise ThreadleError(f"{path} exists already. Name another file, or pass --force.")
        else:
            write_atomically(path, content, mode)
        self.out.line(f"✓ exported {what} to {path}", "green")
