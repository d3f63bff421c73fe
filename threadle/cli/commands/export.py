import re
from pathlib import Path

from threadle.actions.library import export_graph
from threadle.cli.command import Command, argument, flag
from threadle.errors import ThreadleError
from threadle.store.files import json_bytes, write_atomically


class Export(Command):
    words = (
        argument("target", "A recipe, a template, a file, or a saved graph's id or name."),
        argument(
            "out", "The file to write; - is stdout (default: threadle-NAME.json).", optional=True
        ),
        flag("force", "Replace a file that has other content."),
    )

    def handle(self) -> None:
        document = export_graph(self.app, self.argument("target"))
        content = json_bytes(document)
        if self.argument("out") == "-":
            self.out.write(content.decode())
            return
        slug = re.sub(r"[\W_]+", "-", document["name"].lower())[:60].strip("-") or "workflow"
        path = Path(self.argument("out") or ".")
        path = path / f"threadle-{slug}.json" if path.is_dir() else path
        if path.exists() and not path.is_file():
            path.write_bytes(content)
        elif path.exists() and path.read_bytes() not in (b"", content) and not self.option("force"):
            raise ThreadleError(f"{path} exists already. Name another file, or pass --force.")
        else:
            write_atomically(path, content, 0o666)
        self.out.line(f'✓ exported "{document["name"]}" to {path}', "green")
