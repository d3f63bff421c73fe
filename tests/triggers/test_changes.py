"""Which changes call for a run, over a series of runs."""

from itertools import count
from pathlib import Path
from types import SimpleNamespace

import pytest
import trio

from threadle_triggers.changes import MOST_LAPS, Changes

COMMAND = SimpleNamespace(agent=None, node=SimpleNamespace(type="command"))


class Series:
    def __init__(self, *, paid):
        self.files = {"source": "", "report": ""}
        self.changes = Changes("w", Path(), None, deletions=True)
        self.changes.known = dict(self.files)
        self._paid, self._versions = paid, count()

    def write(self, *names):
        self.files |= {name: str(next(self._versions)) for name in names}
        return dict(self.files)

    async def runs(self, writes):
        """How many there are until it rests. `writes` gives the names for a run's number."""

        async def proceed(step):
            self.write(*writes(number))

        for number in range(1, 50):
            await self.changes.run_step(COMMAND, proceed)
            due = self.changes.after_run(self.write(), was_paid=self._paid)
            if due.circle or not due.names:
                return number
        return None

    def save(self, name):
        assert name in self.changes.between_runs(self.write(name)).names


@pytest.mark.parametrize(
    ("output", "paid", "first"),
    [("new", False, 2), ("report", True, 2), ("report", False, MOST_LAPS)],
)
async def test_an_output_is_learnt_once(output, paid, first):
    series = Series(paid=paid)
    assert await series.runs(lambda run: [output]) == first
    series.save("source")
    assert await series.runs(lambda run: [output]) == 1
    series.save("source")
    assert await series.runs(lambda run: [output, *["source"] * (run < 4)]) == 4
    series.save(output)
    assert await series.runs(lambda run: [output] * (run < 4)) == 4


async def test_ever_new_names_come_to_an_end():
    assert await Series(paid=True).runs(lambda run: [f"log-{run}"]) == MOST_LAPS


async def test_a_file_that_the_user_keeps_saving_never_becomes_an_output():
    series = Series(paid=True)
    series.save("source")
    assert await series.runs(lambda run: ["source"]) == MOST_LAPS
    series.save("report")
    assert await series.runs(lambda run: ["source"] * (run == 1)) == 2


async def test_a_save_after_the_last_editing_step_is_no_output(tmp_path):
    async def proceed(step):
        (tmp_path / "report").touch()

    changes, due = Changes("w", tmp_path, None, deletions=True), []
    for number in range(3):
        await changes.run_step(COMMAND, proceed)
        await trio.sleep(0.05)
        (tmp_path / "source").touch()
        state = dict.fromkeys(("source", "report"), str(number))
        due.append(changes.after_run(state, was_paid=True).names)
    assert due == [["report", "source"], ["source"], ["source"]]
