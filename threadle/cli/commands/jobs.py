from collections import Counter
from typing import Any

from threadle.actions.jobs_client import RECENT_JOBS, JobFilter
from threadle.cli.command import JSON, PORT, Command, Words, flag
from threadle.cli.gate_view import answer_lines, evidence_lines
from threadle.cli.output import time_since
from threadle.shortening import one_line

_GATE_LINES = 10


def _spend(row: dict[str, Any]) -> str:
    spend = row["spend"]
    return f"{'≈' * spend['estimate']}${spend['usd']:.4f}" if spend["calls"] else ""


def _left_running(row: dict[str, Any]) -> str:
    states = Counter(process["state"] for process in row["leftRunning"])
    words = {"running": "still running", "paused": "paused", "ended": "to collect"}
    return ", ".join(f"{states[state]} {word}" for state, word in words.items() if states[state])


def _status(row: dict[str, Any]) -> str:
    return f"{row['status']} ({left})" if (left := _left_running(row)) else str(row["status"])


def _interruption(row: dict[str, Any]) -> str:
    spent = f", and has spent {_spend(row)}" if row["leftRunning"] and _spend(row) else ""
    return f"{row['id']} was {_status(row)}{spent}: resume or stop it"


class Jobs(Command):
    words: Words = (flag("all", f"Every job, not only the last {RECENT_JOBS}."), PORT, JSON)

    def handle(self) -> None:
        self.list_jobs("all" if self.option("all") else "recent")

    def list_jobs(self, which: JobFilter) -> None:
        rows = self.jobs_client.jobs(which)[::-1]
        if which == "unfinished":
            self.warn([_interruption(row) for row in rows if row["status"] == "interrupted"])
            rows = [row for row in rows if row["status"] in ("running", "waiting")]
        columns = {
            "status": _status,
            "kind": lambda row: "rehearsal" if row["rehearsal"] else row["kind"],
            "age": lambda row: time_since(row["createdAt"]),
            "spend": _spend,
            "label": "label",
            "graph": "graphId",
            "id": "id",
        }
        self.show(rows, columns, "running jobs" if which == "unfinished" else "jobs")
        for row in rows if not self.option("json") else ():
            if row["status"] == "waiting":
                self.out.line(f"\n{row['id']} waits for {'; '.join(row['waitingFor'])}")
                for gate in row["gates"]:
                    lines = (gate.get("chat") or [gate])[-1]["text"].splitlines()
                    shown = [line[:200] for line in lines[:_GATE_LINES]]
                    shown += ["…"] * (len(lines) > _GATE_LINES)
                    self.out.line("\n".join(f"  │ {line}" for line in shown), "dim")
                    if gate.get("chat") is not None:
                        self.out.line(
                            "  a chat: approve with --text sends that, without hands over"
                        )
                    for line, style in evidence_lines(gate, _GATE_LINES):
                        self.out.line(f"  {line}", style)
                    if gate.get("question"):
                        self.out.line(f"  {gate['question']}", "bold")
                    if gate.get("permission"):
                        scope = one_line(gate["permission"], 200)
                        self.out.line(f"  a permission: with --for-job, approve allows {scope}")
                    if gate.get("asks"):
                        for line in answer_lines(gate):
                            self.out.line(f"  {line}")
                        self.out.line("  a question: approve with --text answers it")
                self.out.line(f"  next: {row['next']}")


class Status(Jobs):
    words = (flag("all", "The history that `threadle jobs` shows."), PORT, JSON)

    def handle(self) -> None:
        self.list_jobs("recent" if self.option("all") else "unfinished")
