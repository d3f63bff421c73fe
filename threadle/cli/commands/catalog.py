from typing import Any

from threadle.cli.command import JSON, Command
from threadle.errors import Refused
from threadle.store.graphs import read_graph


class _Catalog(Command):
    words = (JSON,)

    def rows(self, kind: str) -> list[dict[str, Any]]:
        rows = []
        for entry in self.app.registry.catalog.values():
            if entry.kind != kind:
                continue
            try:
                graph = read_graph(entry.path)
            except Refused as refusal:
                self.warn(refusal.problems)
                continue
            rows.append(
                {"id": entry.id, "name": graph.name, "description": entry.summary}
                | {"level": entry.level, "needs": entry.needs}
                | {"params": [param.name for param in graph.params]}
            )
        self.warn(self.app.registry.problems)
        return rows


class Templates(_Catalog):
    def handle(self) -> None:
        columns = {name: name for name in ("id", "level", "name", "description")}
        self.show(self.rows("template"), columns, "templates")


class Recipes(_Catalog):
    def handle(self) -> None:
        columns = {"id": "id", "outcome": "description", "needs": "needs"}
        params = {"params": lambda row: ", ".join(row["params"])}
        self.show(self.rows("recipe"), columns | params, "recipes")
