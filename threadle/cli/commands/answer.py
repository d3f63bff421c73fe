from threadle.actions.jobs import choose_gate
from threadle.cli.command import JOB_HELP, PORT, Command, Words, argument, flag, value
from threadle.engine.gates import Answer
from threadle.errors import UsageError

_GATE = (
    argument("job", JOB_HELP),
    argument("node", "The gate's node, if the job waits at several.", optional=True),
)


class Reject(Command):
    words: Words = (
        *_GATE,
        value(
            "comment", "TEXT: goes back to the agent that asked, or to the one in the gate's loop."
        ),
        value("pick", "N: the candidate that the comment is about."),
        PORT,
    )

    def handle(self) -> None:
        self.answer(False, self.option("comment"))

    def answer(self, approved: bool, text: str | None, for_job: bool = False) -> None:
        pick = self.option("pick")
        if pick is not None and not (pick.isascii() and pick.isdigit() and int(pick)):
            raise UsageError("--pick must be a candidate's number, as `threadle status` shows")
        answer = Answer(approved, text, pick and int(pick) - 1, for_job)
        job_id = self.job_id(self.argument("job"))
        gate = choose_gate(self.jobs_client.job(job_id), self.argument("node"))
        # An `approve` step takes it as the reason for the refusal.
        if text and not approved and not (gate["takesComment"] or gate.get("question")):
            raise UsageError(
                f"{gate['title']} takes no comment: it is in no repeat, and its rejected port is "
                "not wired"
            )
        reply = self.jobs_client.answer(job_id, gate["key"], answer)
        done = "✓ approved" if answer.approved else "✗ rejected"
        if answer.approved and gate.get("chat") is not None:
            done = "✓ sent to" if (answer.text or "").strip() else "✓ handed over at"
        if answer.approved and gate.get("asks"):
            done = "✓ answered"
        self.out.line(f"{done} {gate['node']} of {job_id}")
        if reply["kept"]:
            self.out.line(f"· the answer is kept for: threadle resume {job_id}")


class Approve(Reject):
    words = (
        *_GATE,
        value("text", "TEXT: replaces the gate's text; or a question's answer, or a chat message."),
        value("pick", "N: the candidate to take, if the gate offers several."),
        flag("for-job", "Allow an agent's request for the rest of the job, not only once."),
        PORT,
    )

    def handle(self) -> None:
        self.answer(True, self.option("text"), self.option("for-job"))
