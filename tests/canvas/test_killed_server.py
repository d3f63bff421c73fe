"""What the canvas shows of an agent whose server was killed."""

import signal
import threading

import pytest
from playwright.sync_api import expect

from tests.canvas.conftest import Tabs
from tests.canvas.watching import button, card, shows
from tests.graphs import wait_for
from threadle.process.tree import has_processes


@pytest.mark.parametrize(
    ("limit", "state", "status", "words"),
    [
        ({}, "running", "running", "still at work, with no runner"),
        ({"maxSpend": 100}, "paused", "waiting", "paused until the job is resumed"),
    ],
)
def test_a_call_that_outlived_the_server(
    real_cli, mock_model, serve, browser, flow, screenshot, limit, state, status, words
):
    killed = threading.Event()

    def script(request):
        if len(request.tool_results) == 1:
            killed.wait()

    real_cli("claude-code")
    mock_model.script = script
    server = serve()
    flow.prompt("p", "[[shell:git log]] [[shell:git status]] [[hang]]").agent(
        "a", "p", access="read"
    ).output("out", "a")
    job = server.start(flow, **limit)
    wait_for(lambda: len(mock_model.requests) == 2 and server(f"GET jobs/{job}")["spend"]["usd"])
    server.stop(signal.SIGKILL)
    killed.set()
    tabs = Tabs(browser, server := serve())
    try:
        server.when(job, "interrupted", leftRunning=[{"node": "a", "state": state}])
        page = tabs.open()
        page.get_by_role("navigation", name="Views").get_by_role("link", name="Runs").click()
        expect(page.get_by_text(f"a: {state}")).to_be_visible()
        screenshot(page, f"killed-runs-{state}")
        page.goto(f"/run/{job}")
        shows(page, "interrupted", a=status)
        expect(card(page, "a")).to_contain_text(words)
        expect(card(page, "a")).to_contain_text("$0.")
        screenshot(page, f"killed-{state}")
        button(page, "Stop").click()
        shows(page, "cancelled", a="idle")
        assert not has_processes(job)
    finally:
        server.http.delete(f"/api/jobs/{job}")
        tabs.close()
