"""Makes or restores a backup for a command, and tells its user what came of that."""

from typing import Any

from threadle import Command
from threadle_backup.format import JOBS, by_reason
from threadle_backup.restore import restore_backup
from threadle_backup.saving import NEVER_MISSED, make_backup


def make_and_report(command: Command, *, with_secrets: bool) -> dict[str, Any]:
    backup = make_backup(command.app, with_secrets=with_secrets)
    left = backup["skipped"]
    if usual := ", ".join(each["path"] for each in left if each["path"] in NEVER_MISSED):
        command.err.line(f"· this machine's own, and never in a backup: {usual}", "dim")
    missed = by_reason(each for each in left if each["path"] not in NEVER_MISSED)
    command.warn([f"left out {line}" for line in missed])
    return backup


def restore_and_report(command: Command, backup: dict[str, Any], also: list[str]) -> None:
    report = restore_backup(command.app, backup, also=also)
    if command.option("json"):
        command.out.json(report)
        return
    command.out.line(f"✓ restored {len(report['written'])} file(s)", "green")
    for line in by_reason(report["skipped"]):
        command.out.line(f"· skipped {line}", "yellow")
    if flags := " ".join(f"--with {name}" for name in report["notAskedFor"]):
        command.out.line(f"· if you trust the backup, add: {flags}")
    if any(path.startswith("graphs/") for path in report["written"]):
        command.out.line("· the first run of each graph asks you to confirm it")
    if any(path.startswith(f"{JOBS}/") for path in report["written"]):
        command.out.line("· a job that had not ended is cancelled; `threadle resume` takes it up")
