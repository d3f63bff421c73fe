"""Random workflows give what a sequential interpreter gives, however often they are cut short."""

import json
import os
import random
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import trio

import threadle
from tests.engine.step_reference import Interpreter, Maker, document_of
from tests.engine.workflows import Worker
from threadle import App, NodeState, Registry, each_attached
from threadle.store.events import JobChanged
from threadle.store.job_state import Entry, JobState
from threadle.store.journal.jobs import Journal

pytestmark = pytest.mark.slow

SEEDS = range(120)
ROOT = Path(__file__).parents[2]


class Stop(Exception):
    pass


def attempt(seed, job, cut_at, cut):
    """Runs or resumes the workflow, and adds what happens to `trace`, a line at a time."""
    chance, worker, state = random.Random(f"{seed} {cut_at}"), Worker(), JobState()
    events, at_work, done = 0, {}, traced("done")

    def note(*facts):
        with Path("../trace").open("a") as trace:
            trace.write(json.dumps(facts) + "\n")

    async def work(step):
        for _ in range(chance.randrange(6)):
            await trio.lowlevel.checkpoint()
        files = {name for each in each_attached(step.attachments.get("tree", [])) for name in each}
        at_work[trio.lowlevel.current_task(), step.node.id] = step.key.path
        note(
            "call",
            step.key.path,
            step.fill(step.node.data["text"]),
            sorted(files),
            [step.key.path] in done,
        )

    def listen(event):
        nonlocal events
        state.check(event)
        state.apply(Entry(event))
        if isinstance(event, JobChanged) and event.starts:
            note("job", event.job_id)
        if isinstance(event, NodeState) and event.value:
            note("done", at_work.pop((trio.lowlevel.current_task(), event.node), None))
        events += isinstance(event, NodeState)
        if events == cut_at:
            cut()

    worker.before = work
    app = App(Path(os.environ["THREADLE_CONFIG_DIR"]), Registry({"worker": worker}))
    arguments = {"app": app, "check": False, "on_event": listen}
    if job:
        result = threadle.resume(job, **arguments)
    else:
        result = threadle.run(document_of(Maker(seed).steps), **arguments)
    note("end", result.status, result.outputs)


def traced(kind):
    lines = Path("../trace").read_text().splitlines() if Path("../trace").exists() else []
    return [facts[1:] for facts in map(json.loads, lines) if facts[0] == kind]


def the_job():
    return next((job for (job,) in traced("job")), "")


def assert_as_interpreted(seed):
    expected = Interpreter(Maker(seed).steps)
    assert traced("end") == [[expected.status, expected.outputs]]
    by_path = {}
    for path, text, files, was_done in traced("call"):
        assert not was_done
        assert by_path.setdefault(path, (text, files)) == (text, files)
    calls = sorted(by_path.values())
    if expected.halted:
        assert all(call in expected.calls for call in calls)
    else:
        assert calls == sorted(expected.calls)


def has_failed(home):
    with Journal(home) as journal:
        return journal.job(the_job()).status == "failed"


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_workflow(seed):
    attempt(seed, "", -1, None)
    assert_as_interpreted(seed)
    paths = [call[0] for call in traced("call")]
    assert len(paths) == len(set(paths))


@pytest.mark.parametrize("seed", SEEDS[:60])
def test_a_random_workflow_that_is_stopped_and_resumed(seed):
    def stop():
        raise Stop

    chance = random.Random(seed)
    for cut_at in (chance.randint(1, 15), chance.randint(5, 40), -1):
        try:
            attempt(seed, the_job(), cut_at, stop)
            break
        except Stop:
            # To resume a job that had failed before the stop would grant its loops more rounds.
            if has_failed(Path(os.environ["THREADLE_CONFIG_DIR"])):
                assert Interpreter(Maker(seed).steps).status == "failed"
                return
    assert_as_interpreted(seed)


def long_seeds(count):
    played = ((seed, Interpreter(Maker(seed).steps)) for seed in SEEDS)
    return [seed for seed, each in played if len(each.calls) > 12 and not each.halted][:count]


@pytest.mark.parametrize("seed", long_seeds(5))
def test_a_random_workflow_that_is_killed_and_resumed(seed):
    chance = random.Random(seed)
    for cut_at in (chance.randint(3, 15), chance.randint(16, 26)):
        argv = [sys.executable, "-m", __name__, str(seed), the_job(), str(cut_at)]
        child = subprocess.run(argv, env={**os.environ, "PYTHONPATH": str(ROOT)}, timeout=120)
        assert child.returncode == -signal.SIGKILL
    attempt(seed, the_job(), -1, None)
    assert_as_interpreted(seed)


def test_the_seeds_reach_every_kind_of_case():
    played = [Interpreter(Maker(seed).steps) for seed in SEEDS]
    assert {kind for each in played for kind in each.seen} == {
        *("skip", "first round", "later round", "exhausted", "inner loop exhausted"),
        "some items failed",
    }
    assert sum(not each.halted for each in played) > len(played) / 2
    assert len(long_seeds(5)) == 5


if __name__ == "__main__":
    attempt(
        int(sys.argv[1]), sys.argv[2], int(sys.argv[3]), lambda: signal.raise_signal(signal.SIGKILL)
    )
