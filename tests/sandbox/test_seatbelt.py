"""The macOS side, as far as it runs elsewhere: with a `sandbox-exec` that confines nothing."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.git.support import sh
from tests.sandbox.support import GET, SECRET, executable, plant_key
from threadle import Program, SandboxNeeds
from threadle.sdk.sandboxes import Area, why_no_sandbox
from threadle_sandbox import sandbox, seatbelt
from threadle_sandbox.machine import machine_view
from threadle_sandbox.settings import SandboxSettings
from threadle_sandbox.view import View


@pytest.fixture(autouse=True)
def stand_in(tmp_path, monkeypatch):
    program = executable(tmp_path / "sandbox-exec", 'shift 6; exec "$@"')
    monkeypatch.setattr(seatbelt, "PROGRAM", str(program))
    monkeypatch.setattr(sandbox, "_tool", seatbelt.Seatbelt)


def test_the_probe_sees_that_nothing_is_refused(threadle_app):
    assert "did not refuse a write, a read, a connection" in why_no_sandbox(threadle_app)


def test_a_program_gets_private_folders_and_the_proxy(project, tmp_path, server):
    plant_key()
    (own := Path.home() / ".cli").mkdir()
    (own / "rules").write_text("rules\n")
    needs = SandboxNeeds(
        readable=[own / "rules"],
        private=[own],
        files={own / "settings": b"copy\n"},
        writable={own / "sessions": own / "sessions/job"},
        env={"CLI_HOME": str(own)},
    )
    script = (
        'cat ~/.ssh/* "$CLI_HOME/rules" ~/.cli/settings; touch ~/.cli/sessions/new; echo "$HOME"; '
        'no_proxy= NO_PROXY= "$1" -c "$2" "$3"; exit 3'
    )
    area = Area({project: project}, [], [], tmp_path / "cache")
    box = sandbox.Sandbox(machine_view([]), area, SandboxSettings(), report := tmp_path / "report")
    program = Program(sh(script, sys.executable, GET, server.url), str(project), needs=needs)
    argv, cwd, env, *_ = box.confine(program)

    done = subprocess.run(argv, cwd=cwd, env=env, capture_output=True, text=True)

    *said, home = done.stdout.split()
    assert (done.returncode, said) == (3, ["rules", "copy"]), done.stderr
    assert SECRET not in done.stdout
    assert not Path(home).exists()
    assert (own / "sessions/job/new").exists()
    assert (report.read_text(), server.asked) == (f"host {server.host}\n", [])


def test_a_deeper_rule_comes_later_and_a_path_stays_text(tmp_path):
    (tree := tmp_path / 'checkout/a"b').mkdir(parents=True)
    view = View()
    view.writable(tree)
    view.hidden(tree.parent)
    view.readable(tmp_path)
    rules = seatbelt.profile(view, ["example.com", "localhost:5432"]).splitlines()
    wanted = [
        f'(allow file-read* (subpath "{tmp_path}"))',
        f'(deny file-read* file-write* (subpath "{tree.parent}"))',
        f'(allow file-read* file-write* (subpath "{tree.parent}/a\\"b"))',
        '(allow network-outbound (remote ip "localhost:5432"))',
    ]
    assert [rule for rule in rules if rule in wanted] == wanted
    assert not any("example.com" in rule for rule in rules)
