import itertools

import pytest

from threadle.store.calls import AgentRequest, CallRecord, Denied, Usage

STATES = ("running", "done", "stopped", "failed")
FORBIDDEN = {
    *(("done", "running"), ("done", "stopped")),
    *(("stopped", "done"), ("stopped", "failed"), ("failed", "done")),
}


def record(**fields):
    request = AgentRequest(prompt="p", directory="/d", folder="/f", job_id="job_1", started=1)
    names = dict.fromkeys(("provider", "node", "key", "identity", "scope", "settings_digest"), "x")
    return CallRecord(number=1, request=request, **names, **fields)


@pytest.mark.parametrize(("before", "after"), list(itertools.product(STATES, STATES)))
def test_only_a_running_call_can_end_and_an_answered_one_never_runs_again(before, after):
    call = record(state=before)
    if (before, after) in FORBIDDEN:
        with pytest.raises(RuntimeError, match=f"cannot go from {before} to {after}"):
            call.move_to(after)
        assert call.state == before
    else:
        call.move_to(after)
        assert call.state == after


def test_a_record_is_stored_under_the_keys_of_the_first_release():
    call = record(worker_id="w/1", disconnected=True, died=True, usage=(Usage("m", 3),))
    call.denials = (Denied("Write", "a.txt", True),)
    stored = call.to_json()
    assert (stored["place"], stored["unheard"], stored["died"]) == ("w/1", True, True)
    assert CallRecord.from_json(stored) == call
    assert not {"place", "unheard", "died"} & record().to_json().keys()
