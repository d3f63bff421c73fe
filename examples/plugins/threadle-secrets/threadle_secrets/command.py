from pathlib import Path

from threadle import JSON, Command, argument
from threadle_secrets.scan import scan_file


class Secrets(Command):
    words = (argument("path", "A file; by default, every saved graph.", optional=True), JSON)

    def handle(self) -> int:
        named, graphs = self.argument("path"), self.app.graphs
        paths = [Path(named)] if named else [graphs.path(each) for each in graphs.ids()]
        rows = [{"file": str(path), **found} for path in paths for found in scan_file(path)]
        self.show(rows, {"file": "file", "line": "line", "kind": "kind"}, "secrets found")
        return 1 if rows else 0
