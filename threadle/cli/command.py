"""The base of all commands."""

from __future__ import annotations

import abc
import os
import pkgutil
import sys
from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from cleo.exceptions import CleoError
from cleo.io.inputs.argument import Argument
from cleo.io.inputs.argv_input import ArgvInput
from cleo.io.inputs.definition import Definition
from cleo.io.inputs.option import Option

from threadle.app import App
from threadle.cli.command_entry import CommandEntry
from threadle.cli.job_names import job_named
from threadle.cli.output import Output
from threadle.errors import Refused, ThreadleError, UsageError
from threadle.services import ServerClients
from threadle.structuring import suggest

if TYPE_CHECKING:
    from threadle.actions.jobs_client import JobsClient
    from threadle.services import ServerClient

T = TypeVar("T")


def argument(name: str, description: str, *, optional: bool = False) -> Argument:
    return Argument(name, required=not optional, description=description)


def flag(name: str, description: str, short: str | None = None) -> Option:
    return Option(name, short, flag=True, description=description)


def value(name: str, description: str, *, repeats: bool = False) -> Option:
    """A flag that takes a value. Start `description` with the value's name and a colon."""
    return Option(name, flag=False, is_list=repeats, description=description)


Words = Sequence[Argument | Option]
JSON = flag("json", "Print one JSON document on stdout.")
DIRECTORY = value("dir", "PATH: the project directory (default: the current one).")
JOB_HELP = "A job's id or the start of one, from `threadle jobs`; or `last`."
PORT = value("port", "N: ask the server on this port. THREADLE_URL comes first.")


class Command(abc.ABC):
    """Declares its words with `threadle.argument`, `flag` and `value`, and does its work in
    `handle`. It raises `ThreadleError` to fail, and `UsageError` for exit code 2."""

    words: Words = ()
    details = ""
    """More for `threadle help`, such as examples."""

    def __init__(self, app: App, entry: CommandEntry) -> None:
        self.app = app
        self.entry = entry
        self.out = Output(sys.stdout)
        self.err = Output(sys.stderr)

    @abc.abstractmethod
    def handle(self) -> int | None:
        """Returns the exit code; None is 0."""

    def all_words(self) -> list[Argument | Option]:
        return list(self.words)

    def execute_with(self, argv: list[str]) -> int:
        words = self.all_words()
        self._input = ArgvInput(["threadle", *argv])
        see = f"See `threadle help {self.entry.id}`."
        options = [f"--{word.name}" for word in words if isinstance(word, Option)]
        try:
            anywhere = [word for word in (DIRECTORY, PORT) if f"--{word.name}" not in options]
            self._input.bind(Definition([*words, *anywhere]))
        except CleoError as error:
            unknown = (w.partition("=")[0] for w in argv if w.startswith("--"))
            meant = suggest(next((w for w in unknown if w not in options), ""), options)
            raise UsageError(f"{str(error).rstrip('.')}{meant} {see}") from None
        except IndexError:
            # cleo trips over its own message for a command that has no arguments at all.
            raise UsageError(f"`threadle {self.entry.id}` takes no argument. {see}") from None
        for word in words:
            if isinstance(word, Argument) and word.is_required() and not self.argument(word.name):
                raise UsageError(f"missing {word.name}: {word.description} {see}")
        return self.handle() or 0

    def argument(self, name: str) -> Any:
        return self._input.argument(name)

    def option(self, name: str) -> Any:
        return self._input.option(name)

    def action(self, known: Collection[str], default: str = "list") -> str:
        """The argument `action`, which must be one of `known`."""
        given: str = self.argument("action") or default
        if given not in known:
            meant = suggest(given, known)
            raise UsageError(f'unknown action "{given}"{meant} Use {", ".join(known)}.')
        return given

    @property
    def directory(self) -> str:
        if self.option("dir") == "":
            raise UsageError("--dir is empty: name a directory, or leave the flag out")
        path = Path(self.option("dir") or ".").expanduser().resolve()
        if not path.is_dir():
            raise UsageError(f"--dir {self.option('dir')}: there is no such directory")
        return str(path)

    @property
    def port(self) -> int | None:
        if (given := self.option("port")) is None:
            return None
        if not (given.isascii() and given.isdigit() and len(given) <= 5 and int(given) <= 65535):
            raise UsageError(f'--port must be a number up to 65535, not "{given}"')
        return int(given)

    def service(self, protocol: Callable[..., T], plugin: str) -> T:
        """Refuses to go on without it. `plugin` names the one that usually offers it."""
        registry = self.app.registry
        if not (found := registry.service(protocol)):
            needs = f"this needs the {plugin} plugin.{registry.disabled_hint}"
            raise Refused(needs, *registry.problems)
        return found

    def server(self) -> ServerClient:
        """The one that THREADLE_URL or --port names, else the one on the default port."""
        clients = self.service(ServerClients, "web")
        return clients.connect(self.app, os.environ.get("THREADLE_URL"), self.port)

    @property
    def names_a_server(self) -> bool:
        return bool(os.environ.get("THREADLE_URL")) or self.port is not None

    @cached_property
    def jobs_client(self) -> JobsClient:
        """Jobs: the server's if one is named, else straight from the config dir."""
        if self.names_a_server:
            return self.server().jobs_client
        from threadle.actions.local_jobs_client import LocalJobsClient

        return LocalJobsClient(self.app)

    def job_id(self, name: str) -> str:
        """The id that the user means by an id, its unique start, or `last`."""
        return job_named(self.jobs_client, name)

    def show(self, rows: Sequence[dict[str, Any]], columns: dict[str, Any], what: str) -> None:
        """JSON if asked for, else a table. A column is a key of the rows, or a function of one."""
        if self.option("json"):
            self.out.json(rows)
            return
        cells = [
            [row[c] if isinstance(c, str) else c(row) for c in columns.values()] for row in rows
        ]
        self.out.table(list(columns), cells, what)

    def warn(self, problems: Sequence[str]) -> None:
        for problem in problems:
            self.err.line(f"⚠ {problem}", "yellow")


def load_command(app: App, name: str) -> Command:
    entries = app.registry.all(CommandEntry)
    by_name = {alias: entry for entry in entries.values() for alias in entry.aliases} | entries
    if name not in by_name:
        unknown = f'unknown command "{name}"{suggest(name, by_name)} See `threadle help`.'
        raise UsageError("\n".join([unknown + app.registry.disabled_hint, *app.registry.problems]))
    try:
        command: Command = pkgutil.resolve_name(by_name[name].target)(app, by_name[name])
    except Exception as error:
        raise ThreadleError(f'the command "{name}" failed to load: {error!r}') from error
    return command
