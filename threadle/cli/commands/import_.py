from pathlib import Path

from threadle.actions.library import import_graph
from threadle.cli.command import JSON, Command, argument, flag


class Import(Command):
    words = (
        argument("file", "A graph file."),
        flag("accept-imported", "Confirm it now, rather than at its first run."),
        JSON,
    )

    def handle(self) -> None:
        confirmed = self.option("accept-imported")
        graph = import_graph(self.app, Path(self.argument("file")), confirmed=confirmed)
        if self.option("json"):
            self.out.json(graph._asdict())
            return
        self.out.line(f'✓ imported workflow "{graph.name}" ({graph.id})', "green")
        for line in graph.manifest:
            self.out.line(f"· executes {line}")
        for problem in graph.problems:
            self.out.line(f"· before it can run: {problem}", "yellow")
        if not confirmed:
            self.out.line("· its first run asks you to confirm it")
