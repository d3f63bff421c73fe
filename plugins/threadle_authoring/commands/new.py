import shlex

from threadle.cli.command import DIRECTORY, JSON, Command, argument, value
from threadle_authoring.new_workflow import new_workflow

_TEMPLATE = "one-shot-agent"


class New(Command):
    words = (
        argument("name", "What `threadle run` will know it by."),
        value("from", f"TARGET: the template, recipe or graph to copy (default: {_TEMPLATE})."),
        DIRECTORY,
        JSON,
    )

    def handle(self) -> None:
        template = self.option("from") or _TEMPLATE
        path, notices = new_workflow(self.app, self.argument("name"), self.directory, template)
        for notice in notices:
            self.err.line(f"· {notice}")
        if self.option("json"):
            self.out.json({"id": path.stem, "path": str(path)})
            return
        words = shlex.join([path.stem, *(["--dir", self.directory] if self.option("dir") else [])])
        self.out.line(f"✓ created {path}", "green")
        self.out.line(f"· check it: threadle check {words}")
        self.out.line(f"· try it: threadle run {words} --dry-run")
