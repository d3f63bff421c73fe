"""Globs, contents and debouncing."""

from pathlib import Path

import pytest
import trio

from threadle import Refused, ThreadleError
from threadle_triggers import globs
from threadle_triggers.contents import Contents, Lookout
from threadle_triggers.globs import Globs

TREE = "a.py b.md .env src/c.py src/d.ts src/gen/e.py src/.c.py.swp .git/f.py node_modules/g/h.py"


def put(name, text=""):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


@pytest.mark.parametrize(
    ("patterns", "found"),
    [
        (["*.py"], "a.py"),
        (["**/*.py"], "a.py src/c.py src/gen/e.py"),
        (["./src/"], "src/c.py src/d.ts src/gen/e.py"),
        (["src/*.{py,ts}"], "src/c.py src/d.ts"),
        (["{src/gen,lib}/*.py", "b.md"], "b.md src/gen/e.py"),
        ([".", "!src/gen", "!**/*.py"], ".env b.md src/d.ts"),
        (["node_modules/g"], "node_modules/g/h.py"),
        (["{src,lib}/gen"], "src/gen/e.py"),
        (["later/*"], ""),
    ],
)
def test_what_globs_stand_for(project, patterns, found):
    for name in TREE.split():
        put(name)
    assert sorted(set(Globs(patterns).files(project))) == found.split()


@pytest.mark.parametrize(
    "paths", [[], ["!a"], ["/a"], ["../a"], [""], ["\ud800"], ["src\\a"], ["a"] * 51]
)
def test_paths_that_are_refused(paths):
    with pytest.raises(Refused, match="paths: "):
        Globs(paths)


def test_too_many_files_are_refused(project, monkeypatch):
    monkeypatch.setattr(globs, "MOST_ENTRIES", 2)
    for name in "abc":
        put(name)
    with pytest.raises(ThreadleError, match="over 2 files"):
        list(Globs(["."]).files(project))


async def test_only_content_counts(project):
    put("same", "1")
    put("edited", "1")
    put("gone")
    look = Contents(Globs(["."]), project, [project / "config"]).look
    before = await look()
    for name, text in (("same", "1"), ("edited", "2"), ("new/deep/file", ""), ("config/x", "")):
        put(name, text)
    Path("gone").unlink()
    Path("circle").symlink_to(".")
    assert dict((await look()).items() - before.items()).keys() == {"edited", "new/deep/file"}


async def test_a_burst_of_edits_is_one_change(autojump_clock):
    async def look():
        return {"file": str(min(trio.current_time(), 5))}

    assert await Lookout(look).next_state({"file": "0"}) == {"file": "5"}
    assert 5.8 <= trio.current_time() < 7
