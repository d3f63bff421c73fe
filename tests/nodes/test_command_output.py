"""A command's output is whole on a wire, and is shortened only in a prompt."""

import hashlib
import subprocess
import sys
import time

import pytest

import threadle

pytestmark = pytest.mark.slow

PATHS = [f"src/some/package/module_{n:05}.py" for n in range(1, 5001)]
LIST_PATHS = ["seq", "-f", "src/some/package/module_%05g.py", "5000"]


def printing(stdout="b''", stderr="b''", code=0):
    """The streams are given as Python expressions."""
    script = f"import sys; sys.stdout.buffer.write({stdout}); sys.stderr.buffer.write({stderr})"
    return [sys.executable, "-c", f"{script}; sys.exit({code})"]


def items_of(flow, run, source):
    flow.add("split", "iterator", source, splitMode="lines").output("out", "split")
    return [item.text for item in run(flow).nodes["split"].value.items]


def test_every_line_becomes_an_item(flow, run):
    assert items_of(flow.add("c", "command", argv=LIST_PATHS), run, "c") == PATHS


@pytest.mark.parametrize(
    ("argv", "port", "items"),
    [
        (printing(), "c", []),
        (printing(stderr="b'warning: old'"), "c:pass", []),
        (printing("b'a'", "b'warning: old'"), "c:pass", ["a"]),
        (printing(code=1), "c:fail", []),
        (printing(r"b'a\nb\n'", code=1), "c:fail", ["a", "b"]),
    ],
)
def test_no_remark_becomes_an_item(flow, run, argv, port, items):
    assert items_of(flow.add("c", "command", argv=argv), run, port) == items


def test_a_judge_and_an_output_get_the_middle(flow, run):
    matchers = [{"port": "pass", "kind": "contains", "pattern": "module_01500"}]
    flow.add("c", "command", argv=LIST_PATHS).add("j", "judge", "c", matchers=matchers)
    assert run(flow.output("out", "j:pass")).outputs == {"out": "\n".join(PATHS)}


@pytest.mark.parametrize(
    "content",
    [b"a\nb\n", b"a\r\n\r\n", b"no end", b"\n", b"\x1b[31mred\x1b[0m\n", bytes(range(256))],
)
def test_the_next_command_gets_the_same_bytes(flow, run, content):
    flow.add("c", "command", argv=printing(repr(content))).add("gate", "approval", "c")
    flow.add("sum", "command", "gate", argv=["sha256sum"]).output("out", "sum")
    assert run(flow, approve_all=True).outputs["out"][:64] == hashlib.sha256(content).hexdigest()


def test_a_file_name_that_is_no_utf8_stays_one(flow, run):
    flow.add("c", "command", argv=printing(r"b'caf\xe9'"))
    show = [sys.executable, "-c", "import os, sys; print(os.fsencode(sys.argv[1]))", "{{input}}"]
    flow.add("show", "command", "c", argv=show).output("out", "show")
    assert run(flow).outputs == {"out": r"b'caf\xe9'"}


@pytest.mark.parametrize(("code", "port"), [(0, "c:pass"), (1, "c:fail")])
def test_empty_output_fires_what_follows(flow, run, scripted, code, port):
    flow.add("c", "command", argv=printing(code=code)).add("k", "knot", port, strategy="first")
    flow.add("wire", "tripwire", "k", mode="retries", action="abort", thresholdRetries=9)
    flow.convert("same", "{{input}}", "wire").add("gate", "approval", "same")
    flow.add("next", "command", "gate", argv=["wc", "-c"]).output("size", "next")
    flow.agent("a", "gate").output("out", "gate").convert("v", "<{{input}}>", port).output("o", "v")
    result = run(flow, approve_all=True)
    assert {node: text.strip() for node, text in result.outputs.items()} == {
        "size": "0",
        "out": "",
        "o": "<>",
    }
    (prompt,) = scripted.prompts
    assert prompt.endswith("failed with exit code 1." if code else "passed with no output.")


def test_an_argument_that_is_too_long_fails_with_the_fix(flow, run):
    flow.add("c", "command", argv=["seq", "500000"])
    error = run(flow.add("d", "command", "c", argv=["echo", "{{input}}"])).error
    assert "by stdin" in error if sys.platform == "linux" else "too long" in error


def test_print_gives_the_bytes_that_were_printed(flow):
    flow.add("c", "command", argv=printing(r"b'caf\xe9\n'")).output("out", "c")
    argv = [sys.executable, "-m", "threadle", "run", flow.save(), "--print"]
    assert subprocess.run(argv, capture_output=True).stdout == b"caf\xe9\n"


def test_an_empty_output_is_printed_as_a_result(flow, cli):
    done = cli("run", flow.add("c", "command", argv=["true"]).output("out", "c").save(), "--print")
    assert (done.code, done.out.strip()) == (0, "")


def test_a_prompt_gets_the_ends_of_a_log_and_all_instructions(flow, run, scripted):
    for name in "ab":
        log = rf"b'\x1b[1mfirst {name}\n' + b'line\n' * 400_000 + b'last {name}\n'"
        flow.add(name, "command", argv=printing(log, code=1))
    task = "Do this. " * 20_000 + "Done."
    flow.prompt("task", task).add("k", "knot", "a:fail", "task", "b:fail", strategy="concat")
    flow.convert("brief", "<log>{{input}}</log>", "k").agent("fix", "brief").agent("then", "fix")
    scripted.script = lambda request, emit: "x" * 300_000
    assert len(run(flow.output("out", "brief")).outputs["out"]) > 4_000_000
    first, second = scripted.prompts
    assert len(first) < len(task) + 201_000
    assert all(part in first for part in ("<log>first a", "last a", task, "last b</log>"))
    assert second == "x" * 300_000


def test_a_log_is_shortened_in_each_round_and_after_a_resume(flow, run, threadle_app, scripted):
    flow.prompt("task", "Fix it.").agent("fix", "task")
    flow.add("test", "command", "fix", argv=printing("b'x' * 1_000_000", code=1), stdin=False)
    flow.add("again", "until", "test:fail", maxIterations=1, onExhausted="fail")
    flow.wire("again:reenter", "fix")
    threadle.resume(run(flow).job_id, app=threadle_app, check=False)
    assert [100_000 < len(each) < 101_000 for each in scripted.prompts] == [False, True, True]


def test_a_log_that_a_node_rewrote_is_still_shortened(flow, run, scripted):
    flow.add("c", "command", argv=printing("b'[' + b'1, ' * 100_000 + b'1]'"), maxOutputChars=500)
    run(flow.add("compact", "data", "c", valueType="json").agent("a", "compact"))
    assert len(scripted.prompts[0]) < 600


def test_the_outputs_of_items_are_shortened_one_by_one(flow, run, scripted):
    flow.prompt("p", "100000\n200000").add("split", "iterator", "p", splitMode="lines")
    flow.add("c", "command", "split", argv=["seq", "{{input}}"], maxOutputChars=100)
    run(flow.add("k", "knot", "c", strategy="concat").agent("a", "k"))
    assert len(scripted.prompts[0]) < 400
    assert "100000\n\n---\n\n1\n" in scripted.prompts[0]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can enlarge a pipe")
async def test_a_busy_reader_loses_nothing_of_a_program_that_has_ended():
    got = bytearray()

    def slowly(chunk):
        got.extend(chunk)
        time.sleep(0.6)

    enlarge = "import fcntl, os; fcntl.fcntl(1, fcntl.F_SETPIPE_SZ, 1 << 20)"
    argv = [sys.executable, "-c", f"{enlarge}; os.write(1, bytes(400_000))"]
    await threadle.run_piped(
        argv, cwd=".", env={}, stdin=b"", owner="job", stdout=slowly, stderr=slowly
    )
    assert len(got) == 400_000


def test_a_longer_list_repeats_no_item(flow, run, scripted):
    flow.add("c", "command", argv=["seq", "3"])
    flow.add("split", "iterator", "c", splitMode="lines", mode="parallel").agent("a", "split")
    run(flow)
    flow.node("c")["data"]["argv"] = ["seq", "4"]
    run(flow, reuse=True)
    assert sorted(scripted.prompts) == ["1", "2", "3", "4"]
