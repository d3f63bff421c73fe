from pathlib import Path

from threadle import Command, argument
from threadle.cli.command import JOB_HELP
from threadle_replay.recording import LISTING, write_recording


class Record(Command):
    words = (
        argument("job", JOB_HELP),
        argument("folder", "Where to write. An earlier recording there is replaced."),
    )
    details = "threadle record JOB tests/review\nthreadle run review.json --replay tests/review"

    def handle(self) -> None:
        folder = Path(self.argument("folder"))
        calls, blanked = write_recording(self.app, self.job_id(self.argument("job")), folder)
        rows = [
            [
                call["step"],
                call["provider"],
                call["state"],
                len(call["prompt"]),
                sum(call["files"].values()),
                ", ".join(call["tools"]),
            ]
            for call in calls
        ]
        header = ["step", "provider", "state", "prompt chars", "stream bytes", "tools"]
        self.out.table(header, rows, "calls")
        self.out.line(f"✓ recorded {len(calls)} call(s), listed in {folder / LISTING}", "green")
        if blanked:
            self.out.line(f"· the values of {', '.join(blanked)} were blanked out")
        self.out.line(
            "· it holds prompts, answers, paths and all that tools read: look before sharing"
        )
