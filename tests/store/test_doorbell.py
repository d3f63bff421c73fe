import os

import trio

from tests.graphs import wait_for
from threadle.store.journal.doorbell import answer_doorbell, ring_doorbells


def bells(home):
    return list(home.glob("cache/doorbells/*"))


async def test_a_run_in_another_process_rings_every_server(threadle_home, cli):
    rung = [trio.Event(), trio.Event()]
    async with trio.open_nursery() as nursery:
        for each in rung:
            nursery.start_soon(answer_doorbell, threadle_home, each.set)
        await trio.to_thread.run_sync(wait_for, lambda: len(bells(threadle_home)) == 2)
        assert not any(each.is_set() for each in rung)
        await trio.to_thread.run_sync(cli, "run", "hello-wire")
        with trio.fail_after(30):
            for each in rung:
                await each.wait()
        nursery.cancel_scope.cancel()
    assert bells(threadle_home) == []


def test_a_stalled_server_holds_nobody_up_and_a_killed_ones_bell_goes(threadle_home):
    (wakeup := threadle_home / "cache/doorbells/a.fifo").parent.mkdir(parents=True)
    os.mkfifo(wakeup)
    with os.fdopen(os.open(wakeup, os.O_RDWR | os.O_NONBLOCK), "wb", buffering=0) as stalled:
        while stalled.write(b"." * 4096):
            pass
        ring_doorbells(threadle_home)
        assert bells(threadle_home) == [wakeup]
    ring_doorbells(threadle_home)
    assert bells(threadle_home) == []
