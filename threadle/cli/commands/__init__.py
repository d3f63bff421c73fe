"""The built-in commands, offered through the same hook as any plugin's."""

from collections.abc import Iterable

from threadle.cli.command_entry import CommandEntry
from threadle.registry import hookimpl

_COMMANDS = {
    "Everyday": (
        ("run", "Run a workflow: a file, the project's own, or a bundled one.", "run:Run"),
        ("status", "List jobs that are running or waiting.", "jobs:Status"),
        ("approve", "Let a job pass the gate that it waits at.", "answer:Approve"),
        ("stop", "Stop a job and all its processes.", "stop:Stop"),
        ("resume", "Go on with a job, keeping all that it has finished.", "resume:Resume"),
    ),
    "Jobs": (
        ("jobs", "List recent jobs.", "jobs:Jobs"),
        ("logs", "Print a job's log, or recent lines of all jobs.", "logs:Logs"),
        ("attach", "Follow a job until it ends.", "logs:Attach"),
        ("reject", "Refuse the gate that a job waits at.", "answer:Reject"),
        ("steer", "Send a message to an agent at work.", "steer:Steer"),
        ("prune", "Remove old jobs from the journal.", "prune:Prune"),
    ),
    "Set-up": (
        ("config", "Show or change settings.", "config:Config"),
        ("plugins", "List, disable or enable plugins, or start a new one.", "plugins:Plugins"),
        ("help", "Show the commands, or one command's flags.", "help:Help"),
    ),
}


@hookimpl
def threadle_commands() -> Iterable[CommandEntry]:
    return [
        CommandEntry(name, summary, f"{__name__}.{target}", group=group)
        for group, commands in _COMMANDS.items()
        for name, summary, target in commands
    ]
