import shlex

from threadle.cli.command import DIRECTORY, JSON, Command, argument, value
from threadle_authoring.new_workflow import new_workflow


class New(Command):
    words = (
        argument("name", "What `threadle run` will know it by. End it in .json for a JSON file."),
        value("from", "TARGET: the template, recipe or graph to copy."),
        DIRECTORY,
        JSON,
    )

    def handle(self) -> None:
        template = self.option("from")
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
