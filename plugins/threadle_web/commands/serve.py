import logging
import threading

from threadle import Command, flag, value
from threadle.cli.command import DIRECTORY
from threadle_web.address import DEFAULT_PORT
from threadle_web.browser import open_browser, sign_in_link
from threadle_web.credentials import Credentials


class Serve(Command):
    words = (
        value("port", f"N: the port on 127.0.0.1 (default: {DEFAULT_PORT}; 0 takes a free one)."),
        flag("no-open", "Open no browser."),
        DIRECTORY,
    )
    details = "Ctrl-C ends every child process. Running jobs can be resumed; those at a gate wait."
    opens = True

    def handle(self) -> None:
        from threadle_web.server import serve

        logging.getLogger("threadle").addHandler(_Warnings(self))
        port = DEFAULT_PORT if self.port is None else self.port
        serve(self.app, port, self.directory, self._ready)

    def _ready(self, url: str, credentials: Credentials) -> None:
        self.warn(self.app.registry.problems)
        self.out.line(f"threadle listening on {url}", "bold")
        port = "" if url.endswith(f":{DEFAULT_PORT}") else f" --port {url.rpartition(':')[2]}"
        self.out.line(f"· to sign a browser in: threadle open{port}", "dim")
        if self.opens and not self.option("no-open"):
            link = sign_in_link(f"{url}/", credentials.new_code())
            # Some browsers return only when they are closed.
            threading.Thread(target=open_browser, args=(self.app, link), daemon=True).start()


class Daemon(Serve):
    opens = False


class _Warnings(logging.Handler):
    def __init__(self, command: Command) -> None:
        super().__init__()
        self._command = command

    def emit(self, record: logging.LogRecord) -> None:
        self._command.warn([self.format(record)])
