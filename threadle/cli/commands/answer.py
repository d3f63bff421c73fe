from threadle.actions.jobs import answer_gate
from threadle.cli.command import Command, Words, argument, value
from threadle.engine.gates import Answer
from threadle.store.journal.jobs import Journal

_GATE = (
    argument("job", "A job's id, from `threadle status`."),
    argument("node", "The gate's node, if the job waits at several.", optional=True),
)


class Reject(Command):
    words: Words = _GATE

    def handle(self) -> None:
        self.answer(Answer(False))

    def answer(self, answer: Answer) -> None:
        job_id = self.argument("job")
        with Journal(self.app.home) as journal:
            is_live = journal.has_owner(journal.job(job_id).id)
            gate = answer_gate(journal, job_id, self.argument("node"), answer)
        self.out.line(
            f"{'✓ approved' if answer.approved else '✗ rejected'} {gate.node} of {job_id}"
        )
        if not is_live:
            self.out.line(f"· the answer is kept for: threadle resume {job_id}")


class Approve(Reject):
    words = (*_GATE, value("text", "TEXT: goes on in place of the gate's text."))

    def handle(self) -> None:
        self.answer(Answer(True, self.option("text")))
