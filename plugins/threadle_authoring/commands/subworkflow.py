from threadle.cli.command import DIRECTORY, JSON, Command, argument, value
from threadle.errors import UsageError
from threadle.structuring import suggest
from threadle_authoring.subworkflows import save_subworkflow, use_subworkflow

_FLAGS = {"save": ["node"], "use": ["from", "to"]}


class Subworkflow(Command):
    words = (
        argument("action", "save or use."),
        argument("graph", "The graph to change: a file, or a saved graph's id or name."),
        argument("name", "For save, the new name; for use, the sub-workflow's file, id or name."),
        value("node", "ID: for save, a node to move into it.", repeats=True),
        value("from", "ID: for use, a node to wire to the frame.", repeats=True),
        value("to", "ID: for use, a node to wire the frame to.", repeats=True),
        DIRECTORY,
        JSON,
    )
    details = """\
threadle subworkflow save flow.json Review --node brief --node reviewer
threadle subworkflow use other.json review.json --from diff --to report"""

    def handle(self) -> None:
        action, graph, name = map(self.argument, ("action", "graph", "name"))
        if action not in _FLAGS:
            raise UsageError(
                f'unknown action "{action}"{suggest(action, _FLAGS)} Give save or use.'
            )
        for other, flags in _FLAGS.items():
            if other != action and (wrong := next(filter(self.option, flags), None)):
                raise UsageError(f"--{wrong} goes with `threadle subworkflow {other}`")
        if action == "save":
            if not self.option("node"):
                raise UsageError("name each node to save with --node ID")
            made = save_subworkflow(self.app, graph, self.option("node"), name, self.directory)
        else:
            wires = {"fed_by": self.option("from"), "feeds": self.option("to")}
            made = use_subworkflow(self.app, graph, name, **wires, directory=self.directory)
        if self.option("json"):
            self.out.json(made._asdict())
        else:
            self.out.line(f'✓ the frame "{made.frame}" of {graph} follows {made.source}', "green")
