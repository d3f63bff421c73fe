from typing import Any

import trio

from threadle.actions import inventory
from threadle.cli.command import DIRECTORY, JSON, Command, value

_FILTERS = (value("provider", "ID: only this provider's."), DIRECTORY, JSON)


class _Inventory(Command):
    def report(self, listing: inventory.Listing, columns: dict[str, Any]) -> int:
        self.show(listing.rows, columns, self.entry.id)
        self.warn([*self.app.registry.problems, *listing.problems])
        return 1 if listing.problems and not listing.rows else 0


class Providers(_Inventory):
    words = (JSON,)

    def handle(self) -> int:
        columns = {
            "id": "id",
            "avail": lambda row: "yes" if row["available"] else "no",
            "version": "version",
            "storage": lambda row: row["storage"]["path"],
        }
        return self.report(trio.run(inventory.providers, self.app), columns)


class Agents(_Inventory):
    words = _FILTERS

    def handle(self) -> int:
        listing = trio.run(inventory.agents, self.app, self.directory, self.option("provider"))
        columns = ("provider", "name", "scope", "kind", "model", "source")
        return self.report(listing, {name: name for name in columns})


class Models(_Inventory):
    words = _FILTERS

    def handle(self) -> int:
        listing = trio.run(inventory.models, self.app, self.directory, self.option("provider"))
        return self.report(listing, {"provider": "provider", "id": "id"})
