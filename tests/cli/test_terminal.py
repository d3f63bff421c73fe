"""The command on a real pseudo-terminal."""

import contextlib
import os
import re
import select
import subprocess
import sys
import termios
from pathlib import Path

import pytest

from tests.conftest import THREADLE
from tests.graphs import wait_for

pytestmark = pytest.mark.slow

# Makes the terminal the command's own, so that Ctrl-C reaches it as a signal.
LOGIN = "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"
QUESTION = "[a]pprove, [e]dit or [r]eject? "


class Terminal:
    def __init__(self, argv):
        self.master, slave = os.openpty()
        termios.tcsetwinsize(slave, (24, 80))
        self.process = subprocess.Popen([sys.executable, "-ISc", LOGIN, *argv], stdin=slave)
        os.close(slave)
        self.raw = b""
        self._seen = 0

    @property
    def text(self):
        """All that was written, without the escape codes that the command may use."""
        ours = r"\x1b\[(?:[0-9]*[mA]|J|\?7[hl])|\r"
        return re.sub(ours, "", self.raw.decode(errors="replace"))

    @property
    def left(self):
        """The lines that are left once the live tree has been erased."""
        lines = []
        for erased, line in re.findall(r"(?:\r\x1b\[(\d+)A\x1b\[J)?(.*)\n", self.raw.decode()):
            del lines[len(lines) - int(erased or 0) :]
            lines.append(re.sub(r"\x1b\[[0-9?]*[mhl]|\r", "", line))
        return lines

    def read(self):
        with contextlib.suppress(OSError):
            while select.select([self.master], [], [], 0)[0]:
                if not (chunk := os.read(self.master, 65536)):
                    break
                self.raw += chunk

    def expect(self, text, then=""):
        wait_for(lambda: self.read() or text in self.text[self._seen :], within=20)
        self._seen = self.text.index(text, self._seen) + len(text)
        os.write(self.master, then.encode())

    def exit_code(self):
        wait_for(lambda: self.read() or self.process.poll() is not None, within=20)
        self.read()
        assert "Traceback" not in self.text, self.text
        return self.process.returncode


@pytest.fixture
def terminal(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    for name in ("NO_COLOR", "VISUAL", "COLUMNS", "LINES"):
        monkeypatch.delenv(name, raising=False)
    opened = []

    def start(*args, command="run", shell='exec "$@"'):
        opened.append(Terminal(["/bin/sh", "-c", shell, "sh", *THREADLE, command, *map(str, args)]))
        return opened[-1]

    yield start
    for each in opened:
        print(each.text)  # Shown if the test fails.
        each.process.kill()
        each.process.wait()
        os.close(each.master)


@pytest.fixture
def gated(flow):
    return flow.prompt("p", "draft").add("g", "approval", "p", label="Check").output("out", "g")


def test_the_live_view_until_ctrl_c(terminal, flow, saved):
    flow.settings(spendTripwireUsd=2).prompt("p", "x").agent("a", "p")
    flow.add("d", "delay", "a", ms=300_000, label="Nap").add(
        "odd", "delay", "a", ms=300_000, label=5
    )
    screen = terminal(flow.save(), "--dry-run")
    screen.expect("Nap")
    screen.expect("$0.0000 of $2", then="\x03")
    assert screen.exit_code() == 130
    assert re.search(r"Nap +\d:\d\d", screen.text)
    assert re.search(r"\n· Nap +stopped\n", screen.text)
    assert "✗ run cancelled" in screen.text


TREE = """
steps:
  rounds:
    repeat: 3
    steps:
      try: {run: "test {{ round }} = 2"}
  docs: {if: 1 > 2, run: "true"}
  each:
    for: "['one', 'two']"
    parallel: 2
    steps:
      look: {run: "test {{ item }} = one"}
"""


def test_a_run_ends_with_its_tree_and_the_next_command(terminal, project):
    (project / "tree.yaml").write_text(TREE)
    screen = terminal("tree.yaml")
    assert screen.exit_code() == 1
    left = [re.sub(r" +\d:\d\d", "", line) for line in screen.left]
    assert [re.split(r"(?<=\S)  ", line)[0] for line in left[2:8]] == [
        *("✓ rounds", "  ✓ try", "· docs", "✗ each", "  ✓ one", "  ✗ two")
    ]
    assert left[4].endswith("skipped")
    assert left[5].endswith("2/2 items, 1 failed")
    assert left[-1] == f"next: threadle resume {left[1].split()[-1]}"
    assert "▸" not in "".join(left)
    verbose = terminal("tree.yaml", "-v")
    assert verbose.exit_code() == 1
    assert "· ▸ try: test 2 = 2" in verbose.left


def test_a_large_tree_keeps_what_failed_in_view(terminal, flow):
    last = "p"
    flow.prompt(last, "x")
    for number in range(100):
        flow.add(node := f"d{number}", "delay", last, ms=0)
        last = node
    screen = terminal(flow.add("bad", "command", "d3", argv=["false"], label="Bad").save())
    assert screen.exit_code() == 1
    assert len(screen.left) < 50
    assert any(line.startswith("✗ Bad") for line in screen.left)


def test_outputs_are_shown_in_full_and_cannot_act_on_the_terminal(terminal, flow):
    evil = "\x1b]0;title\x07\x1b[2J\x9b2J\u202e\x08"
    flow.document["name"] = evil
    flow.prompt("p", f"{evil}{'x' * 3000}\nlast line").add("d", "delay", "p", ms=250, label=evil)
    screen = terminal(flow.add("g", "approval", "d").output("out", "g", label=evil).save())
    screen.expect(QUESTION, then="a\n")
    assert screen.exit_code() == 0
    assert screen.text.count(f"{'x' * 3000}\nlast line\n") == 2
    assert not re.search("[\x00-\x09\x0b-\x1f\x9b\u202e]", screen.text)


def test_prose_is_broken_between_words_except_in_the_outputs(terminal, flow):
    prose = "a rather long sentence " * 9
    flow.prompt("p", prose).add("g", "approval", "p").agent("a", "g").output("out", "g")
    screen = terminal(flow.save(), "--dry-run", "--verbose")
    screen.expect(QUESTION, then="a\n")
    assert screen.exit_code() == 0
    too_wide = [line for line in screen.text.splitlines() if len(line) > 80 and "rather" in line]
    assert [line for line in too_wide if "⇤" not in line] == [prose]


def test_a_table_fits_the_terminal(terminal):
    screen = terminal(command="templates")
    assert screen.exit_code() == 0
    assert "hello-wire" in screen.text
    assert max(map(len, screen.text.splitlines())) <= 80


def test_editing_at_a_gate(terminal, gated, monkeypatch, tmp_path, saved):
    editor = tmp_path / "my editor"
    editor.write_text('#!/bin/sh\nprintf "word? "; read word; echo "$1 $word" >> "$2"\n')
    editor.chmod(0o755)
    monkeypatch.setenv("EDITOR", f"'{editor}' --wait")
    screen = terminal(gated.save())
    screen.expect("Check")
    screen.expect(QUESTION, then="\n")
    screen.expect(QUESTION, then="e\n")
    screen.expect("word? ", then="mine\n")
    screen.expect(QUESTION, then="A\n")
    assert screen.exit_code() == 0
    (document,) = saved().values()
    assert document["nodes"][2]["data"]["content"] == "draft\n--wait mine"


def test_a_missing_editor_loses_nothing_and_stdout_can_be_piped(
    terminal, gated, monkeypatch, project
):
    monkeypatch.setenv("EDITOR", "not-installed")
    screen = terminal(gated.save(), "--print", shell='exec "$@" > printed')
    screen.expect(QUESTION, then="e\n")
    screen.expect("not-installed")
    screen.expect(QUESTION, then="a\n")
    assert (screen.exit_code(), (project / "printed").read_text()) == (0, "draft\n")


@pytest.mark.parametrize(
    ("keys", "code", "message"),
    [("r\n", 1, "rejected at approval gate"), ("\x03", 130, "cancelled")],
)
def test_not_passing_a_gate(terminal, gated, keys, code, message):
    screen = terminal(gated.save())
    screen.expect(QUESTION, then=keys)
    assert screen.exit_code() == code
    assert message in screen.text
    assert "⇤ output" not in screen.text


@pytest.mark.parametrize("how", ["ctrl-d", "closed", "closed with SIGHUP ignored"])
def test_the_end_of_input_is_no_answer(terminal, main, flow, how):
    flow.prompt("p", "draft").add("gate", "approval", "p").output("out", "gate")
    flow.node("gate")["continueOnError"] = True
    screen = terminal(flow.save(), shell=("trap '' HUP; " if "HUP" in how else "") + 'exec "$@"')
    screen.expect(QUESTION, then="\x04" if how == "ctrl-d" else "")
    if how != "ctrl-d":
        with Path(os.devnull).open() as nothing:
            os.dup2(nothing.fileno(), screen.master)
    assert screen.exit_code() in (1, 129)
    (job,) = main("jobs", "--json").json
    assert job["status"] == "cancelled"
    assert "rejected" not in main("logs", job["id"]).out
    assert main("approve", job["id"]).code == 0
    assert main("resume", job["id"], "--print").out == "draft\n"


def test_what_was_typed_before_a_gate_does_not_answer_it(terminal, flow):
    flow.prompt("p", "x").add("one", "approval", "p").add("two", "approval", "one")
    screen = terminal(flow.save())
    screen.expect(QUESTION, then="a\na\n")
    screen.expect(QUESTION, then="r\n")
    assert screen.exit_code() == 1


@pytest.mark.parametrize(("keys", "code"), [("y\n", 0), ("\n", 1), ("\x03", 130)])
def test_the_confirmation_question(terminal, main, saying, keys, code):
    graph_id = main("import", saying("x").save(), "--json").json["id"]
    screen = terminal(graph_id)
    screen.expect("it came in by import")
    screen.expect("[y/N] ", then=keys)
    assert screen.exit_code() == code
    assert ("❯ running" in screen.text) == (main("run", graph_id).code == 0) == (code == 0)
