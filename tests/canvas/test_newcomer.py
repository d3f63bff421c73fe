"""The first minutes of someone who knows other node editors."""

from playwright.sync_api import expect

from tests.canvas.board import Board, saved, spread
from tests.canvas.watching import button, card, shows
from tests.graphs import Flow, wait_for


def test_clicked_nodes_line_up_and_the_keys_run_them(page, server):
    board = Board(page, server, server("POST graphs", {})["id"])
    names = ["Prompt", "Template", "Output"]
    for name in names:
        board.palette.get_by_text(name, exact=True).click()
        expect(board.node(name)).to_be_focused()
    xs, ys = zip(*(node["position"].values() for node in board.document()["nodes"]), strict=True)
    assert (sorted(set(xs)), len(set(ys))) == (list(xs), 1)
    board.drag(board.port("Prompt", "out"), board.port("Template", "in"))
    board.drag(board.port("Template", "out"), board.port("Output", "in"))
    board.node("Prompt").get_by_role("textbox").fill("hello")
    page.keyboard.press("ControlOrMeta+Enter")
    shows(page, "done")
    (job,) = server("GET jobs")
    assert list(server.outputs(job["id"]).values()) == ["hello"]


def test_a_wire_that_leads_back_goes_round_the_cards(page, server, screenshot):
    flow = Flow().output("out", "c").prompt("p", "x").convert("c", "{{input}}", "p")
    board = Board(page, server, saved(server, spread(flow)))

    def goes_round():
        top = board.node("p").bounding_box()["y"]
        back, onward = (board.wires.nth(n).locator("path").first.bounding_box() for n in (0, 1))
        return back["y"] < top < onward["y"]

    wait_for(goes_round)
    screenshot(page, "back")


def test_a_card_is_not_hidden_by_its_own_panel(page, server, opened, flow):
    flow.prompt("p", "x").convert("a", "{{input}}", "p").convert("b", "{{input}}", "a")
    opened(flow.output("out", "b"))
    button(page, "Run").click()
    shows(page, "done")

    def is_clear():
        box, panel = card(page, "out").bounding_box(), page.locator("aside").last.bounding_box()
        return box["x"] + box["width"] < panel["x"]

    for address in (page.url, f"/run/{server('GET jobs')[0]['id']}"):
        page.goto(address)
        card(page, "out").locator(".ed-head").click()
        expect(page.locator("aside").last.get_by_role("button", name="Close")).to_be_visible()
        wait_for(is_clear)


def test_the_first_run_is_offered_until_there_has_been_one(page, server):
    page.get_by_role("button", name="Best of three").click()
    page.wait_for_url("**/graph/*")
    page.goto("/")
    expect(page.get_by_role("link", name="Best of three")).to_be_visible()
    expect(offer := page.get_by_role("region", name="Your first run")).to_be_visible()
    server.start(Flow().prompt("p", "x"))
    expect(offer).to_be_hidden()


def test_a_blank_custom_node_asks_which_on_its_card(cli, page, server):
    cli("nodes", "new", "shout")
    board = Board(page, server, server("POST graphs", {})["id"])
    board.palette.get_by_text("Custom node", exact=True).click()
    board.nodes.get_by_role("button", name="not set").click()
    page.get_by_role("option", name="shout").click()
    assert board.document()["nodes"][0]["data"]["ref"]["name"] == "shout"
    expect(board.nodes.get_by_role("button", name="shout")).to_be_hidden()


def test_a_switch_that_is_neither_on_nor_off_says_so(page, server):
    board = Board(page, server, saved(server, spread(Flow().agent("a", isolation="worktree"))))
    board.head("a").click()
    edits = board.inspector.get_by_label("Edits")
    expect(edits.locator(":checked")).to_have_text("not set")
    edits.select_option(label="false")
    assert board.record("a")["data"]["edits"] is False
    edits.select_option(label="not set")
    assert "edits" not in board.record("a")["data"]


def test_a_run_that_is_gone_leads_to_the_others(tabs, page):
    tabs.allow("status of 404")
    page.goto("/run/job_gone")
    page.get_by_role("link", name="Go to the runs").click()
    expect(page.get_by_role("heading", name="Runs")).to_be_visible()
