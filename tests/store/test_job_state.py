import pytest

from threadle import ItemState, JobChanged, NodeState, Spend, SpendChanged, Value
from threadle.actions.left_running import LeftProcess, LeftRunning
from threadle.store.job_state import Entry, IllegalTransition, Item, JobState
from threadle.store.journal.jobs import Job

START = JobChanged("j", "running", starts=True)


def after(*events):
    return JobState({"a": "f"}).replay(Entry(event, at) for at, event in enumerate(events, 1))


def shown(table):
    return {key: (entry.event.status, entry.event.reason) for key, entry in table.items()}


def test_only_spend_and_results_outlast_a_resume():
    done, spend = NodeState("a", "success", value=Value("x")), Spend(1, calls=1)
    state = after(START, SpendChanged("a", spend, spend), done, START, NodeState("b", "running"))
    assert (shown(state.nodes), state.spend) == ({"b": ("running", None)}, spend)
    assert state.results["a"].event == done
    assert sorted(entry.id for entry in state.entries()) == [2, 4, 5]


def test_a_frame_in_a_loop_begins_anew():
    first, second = ItemState("f", 0, "x", "queued"), ItemState("f", 1, "y", "queued")
    state = after(START, first, second, NodeState("a", "success", item=0))
    assert (list(state.items["f"]), list(state.ends[Item("f", 0)])) == ([0, 1], ["a"])
    state.apply(Entry(first))
    assert (list(state.items["f"]), state.in_items) == ([0], {})


def test_an_error_that_reads_like_a_code_is_an_error():
    failed = NodeState("a", "error", "starved")
    state = after(START, failed, NodeState("a", "idle", "starved"))
    assert (failed.code, state.results["a"].event) == (None, failed)


@pytest.mark.parametrize(
    ("before", "event"),
    [
        (JobChanged("j", "done"), JobChanged("j", "running")),
        (JobChanged("j", "cancelled"), NodeState("a", "running")),
        (NodeState("a", "running"), JobChanged("j", "done")),
        (NodeState("a", "idle"), NodeState("a", "waiting")),
    ],
)
def test_what_cannot_happen(before, event):
    state = after(START, before)
    state.check(START)
    with pytest.raises(IllegalTransition):
        state.check(event)


@pytest.mark.parametrize("status", ["interrupted", "waiting"])
def test_a_paused_agent_shows_in_its_item_and_its_frame(status):
    state = after(
        *(START, NodeState("gate", "waiting", "why"), NodeState("f", "running")),
        *(ItemState("f", 0, "x", "running"), ItemState("f", 1, "y", "queued")),
        *(NodeState("a", "running", item=0), NodeState("a", "running")),
    )
    left = LeftRunning((LeftProcess("a", "paused"),), has_no_runner=True)
    left.update(state, Job(1, "j", "g", status, {}))
    paused, stopped = ("waiting", "paused until the job is resumed"), ("idle", "stopped")
    gate = ("waiting", "why") if status == "waiting" else stopped
    assert shown(state.nodes) == {"gate": gate, "f": paused, "a": paused}
    assert shown(state.items["f"]) == {0: paused, 1: stopped}
