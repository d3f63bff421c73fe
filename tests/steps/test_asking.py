"""A question is answered on a terminal and through the server."""

# ruff: noqa: F811

from tests.cli.test_terminal import terminal  # noqa: F401
from tests.web.conftest import serve, server  # noqa: F401

QUESTIONS = """
size: {ask: Which size?, choices: [small, large], default: small}
why: {ask: "Why {{ size }}?"}
ok: {approve: "Go {{ size }}?", input: "{{ why }}"}
"""


def test_on_a_terminal(cli, terminal, steps):
    screen = terminal(steps(QUESTIONS), "--accept-imported")
    screen.expect("2. large\ndefault: small\nyour answer", then="huge\n")
    screen.expect("your answer", then="2\n")
    screen.expect("Why large?")
    screen.expect("your answer", then="\n")
    screen.expect("your answer", then="It Fits\n")
    screen.expect("Go large?\n[a]pprove", then="a\n")
    assert screen.exit_code() == 0
    screen.expect("── output")
    screen.expect("It Fits")


def test_through_the_server(cli, server, steps):
    started = cli("run", steps(QUESTIONS), "--detach", "--port", server.port, "--json")
    job = started.json["jobId"]
    gate = server.gate(job)
    assert (gate["asks"], gate["choices"], gate["default"]) == (True, ["small", "large"], "small")
    assert "  1. small\n" in cli("status", "--port", server.port).out
    server(f"POST jobs/{job}/gates/{gate['key']}", {"approved": True, "text": "huge"}, 400)
    server.answer(job)
    assert server.gate(job)["text"] == "Why small?"
    server.answer(job, text="Cheap")
    assert server.gate(job)["question"] == "Go small?"
    server.answer(job)
    assert server.outputs(job) == {"output": "Cheap"}


def test_outside_a_loop_a_comment_is_a_refusal(cli, server, steps):
    job = cli("run", steps("ok: {approve: Go?}"), "--detach", "--port", server.port, "--json").json
    server.gate(job["jobId"])
    assert cli("reject", job["jobId"], "--comment", "Not now", "--port", server.port).code == 0
    assert server.when(job["jobId"], "failed", live=False)["error"].endswith("gate: Not now")
