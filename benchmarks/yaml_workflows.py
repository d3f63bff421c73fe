"""Start-up and checking of workflows in YAML."""

from __future__ import annotations

import os
from pathlib import Path

from benchmarks.measure import in_turn, ms, row, sample, threadle

STEPS = 1000
TWO_TEXTS = """\
steps:
  one: {text: hello}
  two: {text: "{{ one }} again"}
"""
TWO_PROGRAMS = """\
steps:
  one: {run: echo hello}
  two: {run: "echo {{ one }} again"}
"""
FOR_CONDUCTOR = """\
workflow: {name: two, entry_point: one}
agents:
  - {name: one, type: script, command: echo, args: [hello], routes: [{to: two}]}
  - name: two
    type: script
    command: echo
    args: ["{{ one.output.stdout | trim }}", again]
    routes: [{to: $end}]
output: {output: "{{ two.output.stdout | trim }}"}
"""
FOUR_STEPS = """\
  list_N:
    run: git ls-files -- src
  review_N:
    agent: "Review these files: {{ list_N | lines | join(', ') }}"
    returns: {verdict: ship | fix, findings: [{file: text, line: int}]}
  fix_N:
    if: review_N.verdict == "fix" and review_N.findings | length > 0
    agent: |
      Start at {{ review_N.findings[0].file }}.
      {{ review_N.findings }}
    access: edit
  report_N:
    text: "{{ fix_N | default('Nothing to fix.') }}"
"""


def saved(name: str, text: str) -> Path:
    (path := Path(name)).write_text(text)
    return path


def start_up() -> None:
    texts, programs = saved("texts.yaml", TWO_TEXTS), saved("programs.yaml", TWO_PROGRAMS)
    outputs = {"output": "hello again"}
    taken = in_turn(
        15,
        wire=lambda: threadle("run", "hello-wire", "--json"),
        texts=lambda: threadle("run", texts, "--json", outputs=outputs),
        programs=lambda: threadle("run", programs, "--json", outputs=outputs),
    )
    for name in ("texts", "programs"):
        ratio = taken[name].seconds / taken["wire"].seconds
        figures = f"{ms(taken[name].seconds)}: {ratio:.2f}x `run hello-wire`"
        row(f"YAML with two {name}, whole process", figures, "1.3x", ratio <= 1.3)


def against_conductor() -> None:
    """Microsoft's Conductor is on no registry. `CONDUCTOR` is the path of its command."""
    if not (conductor := os.environ.get("CONDUCTOR")):
        return
    ours, theirs = saved("programs.yaml", TWO_PROGRAMS), saved("conductor.yaml", FOR_CONDUCTOR)
    env = {**os.environ, "CONDUCTOR_NO_UPDATE_CHECK": "1"}
    taken = in_turn(
        5,
        ours=lambda: threadle("run", ours, "--json", outputs={"output": "hello again"}),
        peer=lambda: sample([conductor, "run", theirs], env=env),
    )
    assert "hello again" in taken["peer"].stdout
    ratio = taken["peer"].seconds / taken["ours"].seconds
    figures = f"{ms(taken['ours'].seconds)}; Conductor {ms(taken['peer'].seconds)}: {ratio:.1f}x"
    row("YAML with two programs, whole process", figures, "10x", ratio >= 10)


def checking() -> None:
    steps = "".join(FOUR_STEPS.replace("_N", f"_{n}") for n in range(STEPS // 4))
    path = saved("large.yaml", f"budget: 1\nsteps:\n{steps}")
    seconds = in_turn(5, check=lambda: threadle("check", path, "--strict"))["check"].seconds
    row(f"`check` of {STEPS:,} steps in YAML, whole process", ms(seconds), "1 s", seconds < 1)


def main() -> None:
    start_up()
    against_conductor()
    checking()
