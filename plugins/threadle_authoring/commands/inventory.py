from typing import Any

import trio

from threadle.cli.command import DIRECTORY, JSON, PORT, Command, value
from threadle.sdk.inventory import PROVIDER_COLUMNS, server_inventory, take_inventory

_FILTERS = (value("provider", "ID: only this provider's."), DIRECTORY, PORT, JSON)


class _Inventory(Command):
    def report(self, what: str, columns: dict[str, Any], only: str | None = None) -> int:
        if self.names_a_server:
            listing = server_inventory(self.server(), what, self.directory, only)
        else:
            listing = trio.run(take_inventory, self.app, what, self.directory, only)
        self.show(listing.rows, columns, self.entry.id)
        self.warn([*self.app.registry.problems, *listing.problems])
        return 1 if listing.problems and not listing.rows else 0


class Providers(_Inventory):
    words = (PORT, JSON)

    def handle(self) -> int:
        return self.report("providers", PROVIDER_COLUMNS)


class Agents(_Inventory):
    words = _FILTERS

    def handle(self) -> int:
        columns = ("provider", "name", "scope", "kind", "model", "source")
        return self.report("agents", {name: name for name in columns}, self.option("provider"))


class Models(_Inventory):
    words = _FILTERS

    def handle(self) -> int:
        return self.report("models", {"provider": "provider", "id": "id"}, self.option("provider"))
