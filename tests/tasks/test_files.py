"""The files that users write for tasks."""

from pathlib import Path

import pytest

from threadle import Refused
from threadle_tasks.detection import detect
from threadle_tasks.lists import read_tasks
from threadle_tasks.naming import free_branch, title_of
from threadle_tasks.project import CONFIG_FILE, read_config

LIST = (
    "# Todo\n\n- [ ] Één\n  - a detail\n- [X] Done\n* [ ] Two\n\n```\n- [ ] Code\n```\n- A note\n"
)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_list_as_people_save_it(encoding, newline):
    Path("todo.md").write_text(LIST, encoding, newline=newline)
    assert read_tasks("todo.md") == ["Één\n- a detail", "Two"]


@pytest.mark.parametrize("text", ["One\n\n# Later\nTwo\nOne\n", "1. One\n2. Two\n"])
def test_without_boxes_every_line_or_item_counts(text):
    Path("todo.txt").write_text(text)
    assert read_tasks("todo.txt") == ["One", "Two"]


def test_names():
    assert free_branch("Ärger: fix --force / ..", ["threadle/arger-fix-force"]).endswith("force-2")
    assert (free_branch("修复", []), len(title_of("word " * 50)) <= 72) == ("threadle/task", True)


def test_the_config_is_text_and_names_a_wrong_key():
    (path := Path(CONFIG_FILE)).parent.mkdir()
    path.write_bytes(b"\xef\xbb\xbfTest: true\r\nsetup:\r\n")
    assert read_config(".") == ("true", "")
    path.write_text("tests: pytest\n")
    with pytest.raises(Refused, match=r'config.yaml:1: unknown key "tests".*"test"'):
        read_config(".")


def test_a_project_in_two_languages_has_the_tests_of_both(project):
    for name in ("test_a.py", "uv.lock", "pnpm-lock.yaml"):
        Path(name).touch()
    Path("package.json").write_text('{"scripts": {"test": "vitest"}, "dependencies": {"a": "1"}}')
    test, setup = detect(project)
    assert test == "uv run pytest && pnpm run test"
    assert setup == "uv sync --frozen && pnpm install --frozen-lockfile"
