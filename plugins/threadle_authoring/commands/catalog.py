from typing import Any

from threadle.cli.command import JSON, Command
from threadle.sdk.catalog import catalog_rows


class _Catalog(Command):
    words = (JSON,)

    def rows(self, kind: str) -> list[dict[str, Any]]:
        rows, problems = catalog_rows(self.app, kind)
        self.warn([*problems, *self.app.registry.problems])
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
