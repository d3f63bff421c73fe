"""What a worker's copy of the project holds, and what comes back from it."""

import pytest
import trio

import threadle
from tests.git.test_exact_bytes import strip_outputs


@pytest.fixture
def remotely(repo, threadle_app, tmp_path):
    """Calls a function with the worker's folder, and brings its changes home."""
    mirrors = threadle_app.registry.service(threadle.Mirrors)
    origin, mirror = mirrors.origin(threadle_app), mirrors.mirror(tmp_path / "worker")

    async def step(work):
        snapshot = await origin.snapshot(repo.path)
        await mirror.receive(snapshot, (await origin.pack(repo.path, snapshot, set()))[0])
        work(await mirror.check_out(1, snapshot, keep_ignored=False))
        patch, _, error = await mirror.changes(1)
        assert error is None
        await origin.apply(repo.path, snapshot.files, patch)

    return lambda work: trio.run(step, work)


def test_files_travel_as_they_are_on_disk(repo, remotely):
    strip_outputs(repo)
    repo.commit({"n.nb": "OUTPUT\n"})
    remotely(lambda folder: (folder / "n.nb").write_text((folder / "n.nb").read_text() + "new\n"))
    assert repo.read("n.nb") == "OUTPUT\nnew\n"


def test_a_new_ignored_source_comes_home_and_goes_out_again(repo, remotely):
    def make(folder):
        for name in ("new.py", "mine.py"):
            (folder / name).write_text("theirs")

    repo.commit({".gitignore": "*.py\n"})
    repo.write({"mine.py": "mine"})
    remotely(make)
    assert (repo.read("new.py"), repo.read("mine.py")) == ("theirs", "mine")
    remotely(
        lambda folder: (folder / "seen").write_text(str([p.name for p in folder.glob("*.py")]))
    )
    assert repo.read("seen") == "['new.py']"
