"""Choosing a node's values from lists, and what the pane shows."""

import json
import sys
from pathlib import Path

from playwright.sync_api import expect

from tests.canvas.board import Board, saved, spread
from tests.graphs import Flow, wait_for
from tests.sessions.stores import Transcript

SMALLEST_TITLE = """titles => Math.min(...titles.map(title =>
    parseFloat(getComputedStyle(title).fontSize)
    * title.getBoundingClientRect().width / title.offsetWidth))"""


def test_a_projects_mcp_tool_is_listed_picked_and_tested(project, page, server, axe):
    argv = {"command": sys.executable, "args": ["-m", "threadle_mcp.demo_server"]}
    Path(".mcp.json").write_text(json.dumps({"mcpServers": {"ours": argv}}))
    flow = Flow().prompt("p", "hi").add("t", "mcp-tool", "p", ref={"server": "ours"}, tool="")
    board = Board(page, server, saved(server, spread(flow)))
    board.node("t").get_by_role("button", name="Tool").click()
    page.get_by_role("option", name="List the tools of ours").click()
    trusted = page.get_by_label("I trust it")
    expect(trusted).to_be_visible()
    page.get_by_role("button", name="List", exact=True).click()
    expect(trusted).to_be_focused()
    assert "unconfirmed" in [each["status"] for each in server("GET mcp/servers")]
    axe(page)
    trusted.check()
    page.get_by_role("button", name="List", exact=True).click()
    page.get_by_role("option", name="echo").click()
    board.node("t").get_by_label("times").fill("2")
    board.head("t").click()
    board.inspector.get_by_label("Argument for the input").fill("message")
    board.menu("t", "Test this node")
    expect(board.inspector.get_by_role("region", name="Output", exact=True)).to_have_text("hi hi")


def test_a_wide_graph_is_legible(page, server):
    Board(page, server, server("POST graphs/templates/plan-implement-review")["id"])
    expect(page.locator(".ed-far")).to_be_visible()
    assert page.locator(".ed-card strong").evaluate_all(SMALLEST_TITLE) >= 11


def test_a_recipe_asks_for_its_params(page, server):
    page.get_by_role("button", name="Fix until green").click()
    page.wait_for_url("**/graph/*")
    board = Board(page, server, page.url.rpartition("/")[2])
    page.get_by_role("tab", name="Lint").click()
    page.get_by_role("button", name='note param "test" has no default').click()
    required = page.get_by_role("dialog").get_by_label("Required")
    expect(required.last).to_be_checked()
    required.first.check()
    assert [param["required"] for param in board.document()["params"]] == [True, True]


def test_the_keyboard_reaches_cards_and_the_dock_hides_none(page, server):
    board = Board(page, server, server("POST graphs", {})["id"])
    page.mouse.move(*board.at(300, 560))
    page.keyboard.press("a")
    board.choose("Prompt")
    expect(card := board.node("Prompt")).to_be_focused()
    page.get_by_role("tab", name="Log").click()
    dock = page.get_by_role("region", name="Run", exact=True)
    expect(dock).to_contain_text("No run yet")

    def clear_of_the_dock():
        box = card.bounding_box()
        return box["y"] + box["height"] < dock.bounding_box()["y"]

    wait_for(clear_of_the_dock)
    page.keyboard.press("g")
    expect(card).to_be_focused()


def test_a_payload_goes_by_its_title(tabs, server, screenshot):
    def kept(name, title):
        Transcript(name).user(title)
        source = {"provider": "claude-code", "sessionId": name}
        return server("POST context/extract", {"source": source})["hash"]

    first = kept("one", "Plan the shed")
    flow = (
        Flow().add("c", "context", payloadHash=first).add("gone", "context", payloadHash="a" * 64)
    )
    board = Board(page := tabs.open(), server, saved(server, spread(flow)))
    picker = board.node("c").get_by_role("button", name="Payload")
    expect(picker).to_have_text("Plan the shed")
    expect(board.node("gone").get_by_role("button", name="Payload")).to_have_text("a" * 64)
    second = kept("two", "Paint the roof")
    picker.click()
    board.choose("Paint the roof")
    expect(picker).to_have_text("Paint the roof")
    assert board.record("c")["data"]["payloadHash"] == second
    screenshot(page, "payload")

    # As a run does, when it leaves its payload in the saved graph.
    graph = board.document()
    graph["nodes"][0]["data"]["payloadHash"] = kept("three", "Hang the door")
    server(f"PUT graphs/{board.id}", graph)
    expect(picker).to_have_text("Hang the door")
