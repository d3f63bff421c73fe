from threadle.cli.command import Command, argument, flag
from threadle.sdk.schemas import file_schema
from threadle.store.files import json_bytes


class Schema(Command):
    words = (
        argument("file", "graph (the default), yaml, or node for a node.json.", optional=True),
        flag("json", "Has no effect: a schema is JSON."),
    )
    details = "It describes the node types and tripwire modes of the plugins installed here."

    def handle(self) -> None:
        self.out.write(json_bytes(file_schema(self.app, self.argument("file") or "graph")).decode())
