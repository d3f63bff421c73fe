"""Watch triggers whose runs change what other triggers watch."""

import contextlib
import os
import time
from collections import Counter
from pathlib import Path

import pytest
import trio

from tests.triggers.test_firing import pass_time
from threadle_triggers.changes import MOST_LAPS
from threadle_triggers.contents import Contents
from threadle_triggers.ledger import read_ledger
from threadle_triggers.watcher import keep_triggers


def change(folder, name="file"):
    Path(folder).mkdir(exist_ok=True)
    Path(folder, name).write_text(os.urandom(8).hex())


class Chain:
    def __init__(self, app, jobs, clock, writes):
        self.runs = ""
        self.looks = Counter()
        self.files = []
        """What each run was given."""
        self.saves = []
        """The names that the user saves in `a`, one during each run of `b`."""
        self._app, self._jobs, self._clock, self._writes = app, jobs, clock, writes

    async def work(self, request, emit):
        name, *files = request.prompt.split()
        self.runs += name
        self.files.append(files)
        change(self._writes[name])
        if name == "b" and self.saves:
            change("a", self.saves.pop(0))
        return "ok"

    def skipped(self, name):
        last = read_ledger(self._app, name).last
        return last and last.skipped

    async def until(self, condition):
        deadline = time.monotonic() + 300
        while len(self._jobs) or not condition():
            assert time.monotonic() < deadline, self.runs
            assert len(self.runs) < 50, self.runs
            await pass_time(self._clock, 1)

    async def rest(self):
        await self.until(lambda: True)
        await self.until(self._all_look_again())

    def _all_look_again(self):
        before = self.looks.copy()
        return lambda: sum(n > 3 for n in (self.looks - before).values()) == len(self._writes)


@pytest.fixture
def chained(threadle_app, hosting, write, save, flow, scripted, monkeypatch):
    """`a="b"` is a trigger that watches the folder `a`, and whose agent writes to `b`."""
    look = Contents.look

    @contextlib.asynccontextmanager
    async def chained(clock, access="edit", **writes):
        async def counting(self):
            state = await look(self)
            chain.looks[self] += 1
            return state

        monkeypatch.setattr(Contents, "look", counting)
        graph = save(
            flow.prompt("p", "{{param:name}} {{param:files}}").agent("a", "p", access=access)
        )
        common = {"graphId": graph, "kind": "watch", "inputParam": "files"}
        write(*({"id": n, "paths": [n], "params": {"name": n}} | common for n in writes))
        async with hosting() as jobs, trio.open_nursery() as nursery:
            chain = Chain(threadle_app, jobs, clock, writes)
            scripted.script = chain.work
            nursery.start_soon(keep_triggers, threadle_app, None)
            await chain.rest()
            yield chain
            nursery.cancel_scope.cancel()

    return chained


@pytest.mark.parametrize("circle", ["ab", "abc"])
async def test_a_circle_stops_by_itself_and_a_save_starts_it_anew(chained, mock_clock, circle):
    async with chained(mock_clock, **dict(zip(circle, circle[1:] + "a", strict=True))) as chain:
        for laps in (MOST_LAPS, 2 * MOST_LAPS):
            change("a")
            await chain.until(lambda laps=laps: chain.runs == circle * laps and chain.skipped("a"))
            assert chain.skipped("a").startswith(" → ".join(circle + "a") + " has ")
            await chain.rest()
            assert chain.runs == circle * laps


async def test_a_pipeline_goes_through_every_time(chained, mock_clock):
    async with chained(mock_clock, a="b", b="c", c="out") as chain:
        for times in (1, 2, 3):
            change("a")
            await chain.until(lambda times=times: chain.runs == "abc" * times)
            await chain.rest()


async def test_saves_while_the_end_of_a_pipeline_runs_are_no_circle(chained, mock_clock):
    async with chained(mock_clock, a="b", b="out") as chain:
        chain.saves = ["file"] * 3
        change("a")
        await chain.until(lambda: chain.runs == "ab" * 4 or chain.skipped("a"))
        assert not chain.skipped("a")


async def test_a_file_that_looked_like_a_circle_goes_to_the_next_run(chained, mock_clock):
    async with chained(mock_clock, a="b", b="out") as chain:
        chain.saves = [*["file"] * (MOST_LAPS - 1), "last"]
        change("a")
        await chain.until(lambda: chain.skipped("a"))
        await chain.rest()
        change("a", "next")
        await chain.until(lambda: chain.runs == "ab" * (MOST_LAPS + 1))
        assert chain.files[-2] == ["a/last", "a/next"]


async def test_a_reader_that_writes_all_the_same_stops(chained, mock_clock):
    """As a CLI's hook does, whatever the access."""
    async with chained(mock_clock, access="read", a="a") as chain:
        change("a")
        await chain.until(lambda: chain.skipped("a"))
        await chain.rest()
        assert (chain.runs, chain.skipped("a")[:9]) == ("a" * MOST_LAPS, "a → a has")


async def test_new_files_during_each_run_of_a_reader_are_no_circle(chained, mock_clock, scripted):
    async def work(request, emit):
        if len(scripted.requests) < 2 * MOST_LAPS:
            change("a", str(len(scripted.requests)))
        return await chain.work(request, emit)

    async with chained(mock_clock, access="read", a="out") as chain:
        scripted.script = work
        change("a")
        await chain.until(lambda: len(chain.runs) == 2 * MOST_LAPS or chain.skipped("a"))
        assert not chain.skipped("a")
