"""Tab completion, in the real shells."""

import shutil
import sys
from pathlib import Path

import pytest

from tests.cli.test_terminal import Terminal

SHELLS = {
    "bash": (["--norc", "-i"], 'eval "$(threadle completion bash)"'),
    "zsh": (["-f", "-i"], 'eval "$(threadle completion zsh)"'),
    "fish": (["--no-config", "-i"], "threadle completion fish | source"),
}


def following(main, *words):
    lines = main("completion", "--next", "--", *words).out.splitlines()
    return [line.partition("\t")[0] for line in lines]


def test_what_may_come_next(main, project):
    job = main("run", "hello-wire", "--json").json["jobId"]
    assert main("new", "nightly").code == 0
    (project / "notes.yaml").touch()
    assert following(main, "res") == ["resume"]
    assert following(main, "run", "n") == ["nightly", "notes.yaml"]
    assert following(main, "run", "--max-spend", "2", "hello-w") == ["hello-wire"]
    assert following(main, "run", "--dry") == ["--dry-run"]
    assert following(main, "run", "--provider", "cla") == ["claude-code"]
    assert following(main, "diff", "") == ["last", job]
    assert following(main, "help", "sto") == ["stop"]
    for left_to_the_shell in (["run", "./"], ["run", "nightly", ""], ["run", "--dir", ""]):
        assert following(main, *left_to_the_shell) == []


def test_a_shell_must_be_named(main):
    assert main("completion", "tcsh").code == 2


@pytest.mark.slow
@pytest.mark.parametrize("name", SHELLS)
def test_a_tab_in_a_shell(name, project, monkeypatch):
    if not (shell := shutil.which(name)):
        pytest.skip(f"{name} is not installed")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    monkeypatch.setenv("TERM", "xterm")
    (project / ".threadle/workflows").mkdir(parents=True)
    (project / ".threadle/workflows/my $(night) job.yaml").write_text("steps: {a: {text: hi}}")
    flags, set_up = SHELLS[name]
    screen = Terminal([shell, *flags])
    try:
        screen.expect("", then=f"{set_up}; printf 'rea%s\\n' dy\n")
        screen.expect("ready", then="threadle ru\tmy\t--print\n")
        screen.expect('running "my $(night) job"')
    finally:
        print(screen.text)
        screen.process.kill()
        screen.process.wait()
