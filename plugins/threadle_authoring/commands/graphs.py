from threadle.cli.command import DIRECTORY, JSON, PORT, Command
from threadle.cli.output import time_since
from threadle.sdk.editing import list_graphs
from threadle.sdk.listing import project_graphs


class Graphs(Command):
    words = (DIRECTORY, PORT, JSON)

    def handle(self) -> None:
        if self.names_a_server:
            reply = self.server().call("GET /api/inventory", what="graphs")
            rows, problems = reply["rows"], reply["problems"]
        else:
            rows, problems = list_graphs(self.app)
        own, unreadable = project_graphs(self.app, self.directory)
        columns = {
            **{"kind": "kind", "name": "name", "nodes": "nodeCount", "edges": "edgeCount"},
            "updated": lambda row: row["updatedAt"] and time_since(row["updatedAt"]),
            "id": "id",
        }
        self.show([*rows, *own], columns, "graphs")
        self.warn([*problems, *unreadable])
