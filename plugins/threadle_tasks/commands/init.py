from pathlib import Path

from threadle import JSON, Command, flag, value
from threadle.actions.target import PROJECT_WORKFLOWS
from threadle.cli.command import DIRECTORY
from threadle.store.files import create_file
from threadle_tasks.detection import detect
from threadle_tasks.project import CONFIG_FILE, config_text, read_config


class Init(Command):
    words = (
        value("test", "CMD: the test command, in place of the one that is found."),
        value("setup", "CMD: the set-up command, likewise."),
        flag("workflow", f"Also write {PROJECT_WORKFLOWS}/do.yaml, for you to change."),
        DIRECTORY,
        JSON,
    )
    details = "It runs nothing, and changes no file that exists."

    def handle(self) -> None:
        project = Path(self.directory)
        log = self.err if self.option("json") else self.out
        given = {key: self.option(key) for key in ("test", "setup") if self.option(key) is not None}
        if (project / CONFIG_FILE).exists() and not given:
            log.line(f"· {CONFIG_FILE} exists, and stays as it is")
        else:
            self._write(CONFIG_FILE, config_text(detect(project)._replace(**given)).encode())
        if self.option("workflow"):
            from threadle_tasks.workflows import DO

            self._write(f"{PROJECT_WORKFLOWS}/do.yaml", DO.read_bytes())
        config = read_config(self.directory)
        log.line(f"  test:  {config.test or 'none. Until you add one, tasks are untested.'}")
        log.line(f"  setup: {config.setup or 'none'}")
        if self.option("json"):
            self.out.json({"file": str(project / CONFIG_FILE), **config._asdict()})

    def _write(self, name: str, content: bytes) -> None:
        (path := Path(self.directory, name)).parent.mkdir(parents=True, exist_ok=True)
        create_file(path, content)
        (self.err if self.option("json") else self.out).line(f"✓ wrote {name}", "green")
