import re

from cleo.io.inputs.argument import Argument

from threadle.cli.command import Command, argument, load_command
from threadle.cli.command_entry import CommandEntry

_FIRST_GROUPS = ("Everyday", "Jobs", "Workflows", "Agents and sessions", "Server", "Set-up")


class Help(Command):
    words = (argument("command", "The command to explain.", optional=True),)

    def handle(self) -> None:
        if name := self.argument("command"):
            self._explain(load_command(self.app, name))
            return
        self.out.line("threadle runs coding agents and your own code as durable workflows.\n")
        self.out.line("Usage: threadle COMMAND [flags]", "bold")
        groups: dict[str, list[tuple[str, str]]] = {name: [] for name in _FIRST_GROUPS}
        entries = self.app.registry.all(CommandEntry).values()
        for entry in sorted(entries, key=lambda each: not each.target.startswith("threadle.")):
            row = ", ".join([entry.id, *entry.aliases]), entry.summary
            groups.setdefault(entry.group, []).append(row)
        for group, rows in groups.items():
            if rows:
                self.out.line(f"\n{group}", "bold")
                self._columns(rows)
        self.out.line(
            "\n`threadle help COMMAND` shows its flags; `threadle --version` the version."
        )
        self.out.line("Try: threadle run plan-implement-review --param task=anything --dry-run")
        self.warn(self.app.registry.problems)

    def _explain(self, command: Command) -> None:
        usage, rows = [f"Usage: threadle {command.entry.id}"], []
        for word in command.all_words():
            description = word.description or ""
            if isinstance(word, Argument):
                usage.append(word.name.upper() if word.is_required() else f"[{word.name.upper()}]")
                rows.append((word.name.upper(), description))
                continue
            name = f"{f'-{word.shortcut}, ' if word.shortcut else ''}--{word.name}"
            if named := re.match(r"([A-Z=\[\]]+): (.)(.*)", description):
                name, description = f"{name} {named[1]}", named[2].upper() + named[3]
            rows.append((name, description + (" Repeatable." if word.is_list() else "")))
        self.out.line(f"{command.entry.summary}\n")
        self.out.line(" ".join([*usage, "[flags]\n"]), "bold")
        self._columns(rows)
        if command.details:
            self.out.line(f"\n{command.details}")

    def _columns(self, rows: list[tuple[str, str]]) -> None:
        width = max((len(name) for name, _ in rows), default=0)
        for name, description in rows:
            self.out.line(f"  {name.ljust(width)}  {description}")
