from threadle.actions.library import saved_graphs
from threadle.cli.command import JSON, Command
from threadle.cli.output import age


class Graphs(Command):
    words = (JSON,)

    def handle(self) -> None:
        rows, problems = saved_graphs(self.app)
        columns = {
            **{"kind": "kind", "name": "name", "nodes": "nodeCount", "edges": "edgeCount"},
            "updated": lambda row: row["updatedAt"] and age(row["updatedAt"]),
            "id": "id",
        }
        self.show(rows, columns, "graphs")
        self.warn(problems)
