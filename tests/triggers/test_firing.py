"""Real jobs in this process, with the scripted agent."""

import time
from datetime import datetime
from pathlib import Path

import pytest
import trio

import threadle
from tests.git.support import Repo
from threadle.actions.jobs import stop_job
from threadle.actions.pruning import prune
from threadle.store.journal.removal import JobRemoval
from threadle_triggers.changes import Changes
from threadle_triggers.contents import Contents
from threadle_triggers.file import read_triggers
from threadle_triggers.firing import fire
from threadle_triggers.globs import Globs
from threadle_triggers.ledger import read_ledger
from threadle_triggers.listing import list_triggers
from threadle_triggers.watcher import has_keeper, keep_triggers

NEWER = '{"schemaVersion": 2}'


def new_repository(project):
    repo = Repo(project)
    repo.git("init", "-q")
    repo.commit({"src/a.txt": "old"})


async def until(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        await trio.to_thread.run_sync(time.sleep, 0.005)
    return found


@pytest.fixture
def fired(threadle_app):
    async def fired(**more):
        return await fire(threadle_app, read_triggers(threadle_app).trigger("t"), "hand", **more)

    return fired


@pytest.fixture
def row(threadle_app):
    return lambda: list_triggers(threadle_app, ".")["triggers"][0]


async def pass_time(clock, seconds):
    """Moves the virtual clock on, leaving threads and jobs real time to keep up."""
    clock.rate = 1
    for _ in range(seconds * 2):
        clock.jump(0.5)
        await trio.to_thread.run_sync(time.sleep, 0.01)


async def test_the_daily_limit(threadle_app, hosting, write, save, flow, scripted, fired, row):
    flow.prompt("p", "go").agent("a", "p").agent("b", "a").agent("c", "b")
    write({"graphId": save(flow), "maxDailySpend": 4})
    scripted.usd = 1
    noon = datetime.now().replace(hour=12).timestamp()
    for status, calls in (("done", 3), ("failed", 4)):
        async with hosting() as jobs:
            job = await fired(clock=lambda: noon)
            await until(lambda: not len(jobs))
            assert (jobs.journal.job(job).status, len(scripted.requests)) == (status, calls)

    def prune_all():
        with JobRemoval(threadle_app.home) as journal:
            return prune(threadle_app, journal, -1, resumable=True, pretend=False).removed

    assert len(await trio.to_thread.run_sync(prune_all)) == 2
    async with hosting() as jobs:
        with pytest.raises(threadle.Busy, match=r"spent \$4.00 today"):
            await fired(clock=lambda: noon)
        assert (row()["spentToday"], row()["last"]["status"]) == (4, "skipped")
        job = await fired(clock=lambda: noon + 86400)
        await until(lambda: not len(jobs))
        assert jobs.journal.job(job).status == "done"


async def test_a_waiting_run_blocks_the_next_across_a_restart(hosting, write, save, gated, fired):
    write({"graphId": save(gated)})
    async with hosting() as jobs:
        job = await fired()
        await until(lambda: jobs.journal.job(job).status == "waiting")
        assert jobs.journal.job(job).data["label"] == "trigger:t"
    async with hosting():
        with pytest.raises(threadle.Conflict, match=f"still waiting.*{job}"):
            await fired()


async def test_a_delivery_that_was_turned_away_can_come_again(
    threadle_app, hosting, write, save, gated, fired
):
    write({"graphId": save(gated)})
    async with hosting() as jobs:
        first = await fired(delivery="one")
        assert await fired(delivery="one") == first
        with pytest.raises(threadle.Conflict):
            await fired(delivery="two")
        await stop_job(threadle_app, jobs.journal, first)
        assert await fired(delivery="two") != first


async def test_firings_at_once_make_one_job(hosting, write, save, gated, fired):
    async def attempt():
        try:
            outcomes.append(await fired())
        except threadle.Conflict:
            outcomes.append(None)

    write({"graphId": save(gated)})
    outcomes = []
    async with hosting(), trio.open_nursery() as nursery:
        for _ in range(5):
            nursery.start_soon(attempt)
    assert outcomes.count(None) == 4


@pytest.mark.parametrize("source", ["import", "project"])
async def test_an_unconfirmed_graph_never_fires(hosting, write, save, flow, fired, row, source):
    flow.prompt("p", "go").agent("a", "p")
    if source == "import":
        flow.document["origin"] = "imported"
        save(flow)
    else:
        Path(".threadle/workflows").mkdir(parents=True)
        flow.save(".threadle/workflows/flow.json")
    write({"graphId": "flow", "approveAll": True})
    async with hosting() as jobs:
        with pytest.raises(threadle.Refused, match="not confirmed"):
            await fired()
        assert jobs.journal.recent_jobs() == []
    assert "threadle run flow" in row()["last"]["why"]


async def test_a_damaged_ledger_spends_nothing(threadle_app, hosting, write, fired):
    write({})
    async with hosting() as jobs:
        await fired()
        await until(lambda: not len(jobs))
        for text, fix in (("{", "delete"), ('{"runs": 1}', "delete"), (NEWER, "Upgrade")):
            (threadle_app.plugin_folder("triggers") / "ledgers/t.json").write_text(text)
            with pytest.raises(threadle.Refused, match=f"spend is unknown.*{fix}"):
                await fired()


async def test_spend_that_no_listener_heard_of_still_counts(
    hosting, write, save, flow, scripted, fired, row, monkeypatch
):
    monkeypatch.setattr("threadle_triggers.ledger.note_spend", lambda *_: None)
    write({"graphId": save(flow.prompt("p", "go").agent("a", "p"))})
    scripted.usd = 1
    async with hosting() as jobs:
        for _ in range(3):
            await fired()
            await until(lambda: not len(jobs))
    assert row()["spentToday"] == 3


async def test_schedules_reload_and_one_keeper_fires(threadle_app, hosting, write, mock_clock):
    def labels():
        return [job.data["label"] for job in reversed(jobs.journal.recent_jobs())]

    async def keeper(task_status):
        with trio.CancelScope() as scope:
            task_status.started(scope)
            await keep_triggers(threadle_app, None, lambda: wall + trio.current_time())

    async def next_minute():
        nonlocal wall
        await pass_time(mock_clock, 4)
        wall += 43 - (wall + trio.current_time()) % 60
        await pass_time(mock_clock, 19)
        await until(lambda: not len(jobs))

    wall, minutely = 1_800_000_000, {"kind": "cron", "cron": "* * * * *"}
    file = write({"id": "bad", "kind": "cron"}, {"id": "a", **minutely})
    async with hosting() as jobs, trio.open_nursery() as nursery:
        first = await nursery.start(keeper)
        await until(lambda: has_keeper(threadle_app))
        await nursery.start(keeper)
        await next_minute()
        assert labels() == ["trigger:a"]
        write({"id": "a", **minutely, "enabled": False}, {"id": "b", **minutely})
        await next_minute()
        assert labels()[1:] == ["trigger:b"]
        file.write_text('{"triggers": [')
        first.cancel()
        await next_minute()
        assert labels()[2:] == ["trigger:b"]
        assert file.read_text() == '{"triggers": ['
        file.unlink()
        await next_minute()
        assert labels()[3:] == []
        nursery.cancel_scope.cancel()


@pytest.mark.parametrize(
    ("data", "edits"),
    [
        ({"access": "read", "allowedTools": ["WebFetch", "Read(//srv/**)"]}, False),
        ({"access": "read", "allowedTools": ["Bash(make:*)"]}, True),
        ({"access": "edit", "isolation": "worktree"}, False),
        ({"access": "full", "isolation": "worktree"}, True),
    ],
)
async def test_which_agents_may_edit_the_project(
    hosting, write, save, flow, fired, project, data, edits
):
    new_repository(project)
    write({"graphId": save(flow.prompt("p", "go").agent("a", "p", **data))})
    changes = Changes("t", project, Contents(Globs(["."]), project, []).look, deletions=False)
    async with hosting() as jobs:
        with changes.following("trigger:t"):
            job = await fired()
            await until(lambda: not len(jobs))
        assert jobs.journal.job(job).status == "done"
    assert bool(changes.chain_since(0)) == edits


async def test_a_save_before_a_run_edits_fires_and_its_patch_does_not(
    threadle_app, hosting, write, save, flow, scripted, project, mock_clock, monkeypatch
):
    looks, look = [], Contents.look

    async def counting(self):
        looks.append(state := await look(self))
        return state

    async def work(request, emit):
        Path(request.directory, "src/own.txt").write_text(str(len(scripted.requests)))
        if len(scripted.requests) == 1:
            Path("src/during.txt").write_text("the user's")
            while sum("src/during.txt" in state for state in looks) < 3:
                await trio.sleep(0.5)
        return "ok"

    async def settle(runs):
        looked = len(looks)
        while len(looks) < looked + 6:
            await pass_time(mock_clock, 1)
            if len(jobs) or len(scripted.requests) < runs:
                looked = len(looks)

    new_repository(project)
    monkeypatch.setattr(Contents, "look", counting)
    scripted.script = work
    flow.prompt("p", "{{param:files}}").agent("a", "p", access="edit", isolation="worktree")
    flow.add("apply", "apply-patch", "a")
    write({"graphId": save(flow), "kind": "watch", "paths": ["src"], "inputParam": "files"})
    async with hosting() as jobs, trio.open_nursery() as nursery:
        nursery.start_soon(keep_triggers, threadle_app, None)
        with trio.fail_after(6000):
            await settle(0)
            Path("src/a.txt").write_text("new")
            await settle(2)
        nursery.cancel_scope.cancel()
    assert scripted.prompts == ["src/a.txt", "src/during.txt"]
    assert Path("src/own.txt").read_text() == "2"


@pytest.mark.parametrize(("access", "runs"), [("edit", 1), ("read", 2)])
async def test_changes_are_those_of_an_agent_that_can_edit_and_keeps_no_session(
    threadle_app, hosting, write, save, flow, scripted, mock_clock, caplog, access, runs
):
    async def work(request, emit):
        Path("inbox/during.txt").write_text("same every time")
        await trio.sleep(3)
        return "ok"

    async def settle(count):
        while len(scripted.requests) < count or len(jobs):
            await pass_time(mock_clock, 1)
        await pass_time(mock_clock, 8)

    scripted.script = work
    flow.prompt("p", "{{param:files}}").agent("a", "p", access=access)
    write({"graphId": save(flow), "kind": "watch", "paths": ["inbox"], "inputParam": "files"})
    async with hosting() as jobs, trio.open_nursery() as nursery:
        nursery.start_soon(keep_triggers, threadle_app, None)
        await pass_time(mock_clock, 10)
        Path("inbox").mkdir()
        Path("inbox/one.txt").write_text("1")
        with trio.fail_after(600):
            await settle(runs)
            assert scripted.prompts == ["inbox/one.txt", "inbox/during.txt"][:runs]
            assert caplog.text.count("inbox/during.txt changed during the run") == 2 - runs
            Path("inbox/one.txt").write_text("2")
            await settle(runs + 1)
        assert scripted.prompts[runs:] == ["inbox/one.txt"]
        assert read_ledger(threadle_app, "t").last.cause == "watch"
        nursery.cancel_scope.cancel()


async def test_a_save_during_a_command_fires_the_next(
    threadle_app, hosting, write, save, flow, mock_clock
):
    async def passing_until(condition):
        with trio.fail_after(600):
            while not condition():
                await pass_time(mock_clock, 1)

    (seen := Path("seen")).touch()
    Path("src").mkdir()
    script = "cat src/a >>seen; echo >>src/report; until [ -e go ]; do sleep 0.1; done"
    flow.add("c", "command", argv=["sh", "-c", script])
    write({"graphId": save(flow), "kind": "watch", "paths": ["src"]})
    async with hosting() as jobs, trio.open_nursery() as nursery:
        nursery.start_soon(keep_triggers, threadle_app, None)
        await pass_time(mock_clock, 10)
        Path("src/a").write_text("good")
        await passing_until(seen.read_text)
        Path("src/a").write_text(" broken")
        Path("go").touch()
        await passing_until(lambda: "broken" in seen.read_text() and not len(jobs))
        await pass_time(mock_clock, 10)
        assert (seen.read_text(), len(jobs.journal.recent_jobs())) == ("good broken", 2)
        nursery.cancel_scope.cancel()


async def test_the_files_of_a_skipped_firing_go_to_the_next(
    threadle_app, hosting, write, save, flow, scripted, mock_clock
):
    write({"graphId": "flow", "kind": "watch", "paths": ["*.md"], "inputParam": "files"})
    async with hosting(), trio.open_nursery() as nursery:
        nursery.start_soon(keep_triggers, threadle_app, None)
        await pass_time(mock_clock, 10)
        with trio.fail_after(600):
            Path("one.md").touch()
            while not read_ledger(threadle_app, "t").last:
                await pass_time(mock_clock, 1)
            save(flow.prompt("p", "{{param:files}}").agent("a", "p"))
            Path("two.md").touch()
            while not scripted.prompts:
                await pass_time(mock_clock, 1)
        assert scripted.prompts == ["one.md\ntwo.md"]
        nursery.cancel_scope.cancel()
