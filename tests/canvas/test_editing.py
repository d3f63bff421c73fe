"""Building graphs with the mouse."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.canvas.board import Board, middle, saved, spread
from tests.graphs import Flow, wait_for

SPLIT = """
import json, os, sys
text, cut = json.load(sys.stdin)["text"], int(os.environ["THREADLE_PARAM_CUT"])
print(json.dumps({"head": text[:cut], "tail": text[cut:]}))
"""


@pytest.fixture
def claude(real_cli):
    real_cli("claude-code")


@pytest.fixture
def splitter(threadle_home):
    (folder := threadle_home / "nodes/splitter").mkdir(parents=True)
    manifest = {
        "label": "Splitter",
        "command": [sys.executable, "-c", SPLIT],
        "inputs": [
            {"name": "text"},
            {"name": "sizes", "type": "int", "required": False, "maxConnections": 8},
        ],
        "outputs": [{"name": "head"}, {"name": "tail"}],
        "params": [{"name": "cut", "label": "Cut at", "type": "int", "default": 1, "min": 1}],
    }
    (folder / "node.json").write_text(json.dumps(manifest))


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    (info := tmp_path / "site/repeat-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: repeat\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[threadle]\nrepeat = repeat_plugin\n")
    shutil.copy(Path(__file__).with_name("repeat_plugin.py"), info.parent)
    monkeypatch.setenv("PYTHONPATH", str(info.parent))


def test_a_graph_is_built_from_nothing_and_runs_on_claude_code(
    claude, mock_model, page, server, axe, screenshot
):
    board = Board(page, server, server("POST graphs", {})["id"])
    screenshot(page, "editor-empty")
    board.drag(board.palette.get_by_role("button", name="Prompt"), board.at(60, 120))
    board.node("Prompt").get_by_label("Text").fill("Name a knot for {{param:use}}")

    board.drag(board.port("Prompt", "out"), board.at(330, 150))
    offered = page.get_by_role("dialog").get_by_role("option")
    expect(offered.filter(has_text="Output")).not_to_have_count(0)
    expect(offered.filter(has_text="Text that you write")).to_have_count(0)
    screenshot(page, "editor-add")
    axe(page)
    board.choose("Agent")
    board.node("Agent").get_by_role("button", name="Provider").click()
    board.choose("claude-code")
    board.menu("Agent", "Change model…")
    board.choose("sonnet")
    board.menu("Agent", "Retry 3×")

    page.mouse.dblclick(*board.at(460, 330))
    board.choose("Output")
    page.get_by_role("tab", name="Loose ends").click()
    page.get_by_role("button", name="its required input is not wired").click()
    expect(board.inspector.get_by_role("heading", name="Output")).to_be_visible()
    board.inspector.get_by_role("tab", name="Wires").click()
    wire_from = board.inspector.get_by_label("Wire input")
    wire_from.select_option(label=wire_from.get_by_text("Agent (").text_content())
    expect(page.get_by_text("Every wire that is needed is there.")).to_be_visible()

    page.get_by_role("button", name="Params").click()
    page.get_by_label("Ply").fill("2")
    page.get_by_label("Spend ceiling").fill("1.5")
    page.get_by_role("button", name="Add a param").click()
    page.get_by_role("dialog").get_by_label("Name").fill("use")
    page.get_by_label("Default").fill("sailing")
    screenshot(page, "editor-params")
    axe(page)
    page.get_by_role("button", name="Done").click()
    page.get_by_label("Workflow name").fill("boats/knots/Ask")
    page.keyboard.press("Enter")

    page.get_by_role("button", name="Run", exact=True).click()
    page.get_by_role("button", name="Start").click()
    expect(board.node("Output").get_by_role("region")).to_contain_text("Name a knot for sailing")
    assert any("Name a knot for sailing" in prompt for prompt in mock_model.prompts)
    graph = board.document()
    assert graph["name"] == "Ask"
    assert graph["settings"] == {"ply": 2, "spendTripwireUsd": 1.5}
    agent = graph["nodes"][1]
    assert (agent["data"]["ref"]["provider"], agent["data"]["model"], agent["retry"]) == (
        "claude-code",
        "sonnet",
        3,
    )
    folders = wait_for(lambda: (now := server("GET folders")).get("placements") and now)
    assert [folder["name"] for folder in folders["folders"]] == ["boats", "knots"]
    assert folders["placements"] == {board.id: folders["folders"][1]["id"]}

    page.keyboard.press(".")
    board.head("Agent").click()
    board.inspector.get_by_role("tab", name="Settings").click()
    board.inspector.get_by_label("Isolation").select_option(label="worktree")
    board.inspector.get_by_label("Output schema").fill('{"type": "object"}')
    extra = {"isolation": "worktree", "outputSchema": {"type": "object"}}
    assert board.record(agent["id"])["data"].items() >= extra.items()
    screenshot(page, "editor-built")
    axe(page)


def test_wires_are_refused_with_a_reason_moved_and_unlinked(splitter, page, server, screenshot):
    flow = Flow().prompt("p", "a").convert("c", "b", "p").convert("d", "c", "c")
    flow.prompt("q", "d").add("s", "custom", ref={"name": "splitter"}).output("o")
    board = Board(page, server, saved(server, spread(flow)))
    for start, end, reason in [
        (board.port("p", "out"), board.head("q"), "“Prompt” takes no input."),
        (board.port("d", "out"), board.port("c", "in"), "That would be a cycle"),
        (
            board.port("q", "out"),
            board.port("s", "in", "sizes"),
            "“sizes” takes int, and this wire carries text.",
        ),
    ]:
        board.hold(start, end)
        expect(board.canvas.get_by_role("alert")).to_contain_text(reason)
        page.mouse.up()
    assert board.ends() == [("p", "c"), ("c", "d")]

    board.drag(board.port("q", "out"), board.head("c"))
    assert board.ends() == [("c", "d"), ("q", "c")], "a full port gives up its oldest wire"
    board.drag(board.port("d", "in"), board.head("o"))
    assert board.ends() == [("c", "o"), ("q", "c")]
    page.keyboard.down("Alt")
    board.drag(board.port("c", "in"), board.head("p"))
    page.keyboard.up("Alt")
    assert board.ends() == [("c", "o"), ("p", "c")]
    board.drag(board.wires.last, board.head("d"))
    assert board.ends() == [("c", "o"), ("p", "d")]
    board.drag(board.port("o", "in"), board.at(400, 60))
    assert board.ends() == [("p", "d")]

    board.port("d", "out").click(modifiers=["Shift"])
    board.choose("Delay")
    expect(board.wires).to_have_count(2)
    board.head("q").click(button="right")
    screenshot(page, "editor-menu")


def test_a_custom_node_and_a_plugins_node_need_no_javascript(
    splitter, plugin, page, server, axe, screenshot
):
    flow = Flow().prompt("p", "Threadle", position={"x": 0, "y": 0})
    flow.output("o", position={"x": 720, "y": 0})
    board = Board(page, server, saved(server, flow.document))
    board.palette.get_by_role("searchbox").fill("splitt")
    board.drag(board.palette.get_by_role("button", name="Splitter"), board.at(200, 60))
    board.palette.get_by_role("searchbox").fill("repeats")
    board.drag(board.palette.get_by_role("button", name="Say again"), board.at(500, 60))
    expect(board.node("Splitter").locator('[data-port="sizes"]')).to_have_text("sizesint ×8")
    board.drag(board.port("p", "out"), board.head("Splitter"))
    board.drag(board.port("Splitter", "out", "tail"), board.port("Say again", "in"))
    board.drag(board.port("Say again", "out"), board.port("o", "in"))

    board.node("Splitter").get_by_label("Cut at").fill("4")
    again = board.node("Say again")
    again.get_by_label("Times").fill("9")
    expect(again.get_by_role("alert")).to_have_text("It must be at most 5.")
    again.get_by_label("Times").fill("2")
    again.get_by_label("Case").select_option(label="upper")
    again.get_by_label("Spaced").check()
    board.head("Say again").click()
    board.inspector.get_by_label("Extras").fill('{"end": "!"}')

    assert board.run() == ["ADLE ADLE!"]
    graph = board.document()
    assert graph["nodes"][2]["data"]["params"] == {"cut": "4"}
    handles = [(edge.get("sourceHandle"), edge.get("targetHandle")) for edge in graph["edges"]]
    assert handles == [(None, "in:text"), ("out:tail", None), (None, None)]
    screenshot(page, "editor-plugin")
    axe(page)


def test_one_subworkflow_serves_two_graphs(page, server, axe, screenshot):
    flow = Flow(name="First").prompt("p", "one").convert("a", "<{{input}}>", "p")
    flow.convert("b", "({{input}})", "a").output("o", "b")
    first = Board(page, server, saved(server, flow.document))
    first.head("a").click(modifiers=["Control"])
    first.head("b").click(modifiers=["Control"])
    first.menu("b", "Save as sub-workflow…")
    page.get_by_role("dialog").get_by_label("Name").fill("Wrap")
    page.keyboard.press("Enter")
    expect(first.node("a").get_by_label("Template")).not_to_be_editable()
    child_id = first.record("wrap")["data"]["graphId"]
    before = first.record("a")["position"]
    x, y = middle(first.head("Wrap"))
    first.drag((x, y), (x, y + 90))
    assert first.record("a")["position"]["y"] > before["y"], "a frame carries its members"

    flow = Flow(name="Second").prompt("p", "two", position={"x": 0, "y": 0})
    flow.output("o", position={"x": 900, "y": 0})
    second = Board(page, server, saved(server, flow.document))
    second.palette.get_by_role("button", name="Sub-workflows").click()
    expect(wrap := second.palette.get_by_role("button", name="Wrap")).to_be_in_viewport(ratio=0.9)
    second.drag(wrap, second.at(230, 60))
    expect(second.nodes).to_have_count(5)
    second.drag(second.port("p", "out"), second.head("Wrap"))
    second.drag(second.port("Wrap", "out"), second.head("o"))
    assert second.run() == ["(<two>)"]
    screenshot(page, "editor-frame")
    axe(page)

    page.get_by_role("link", name="Open the sub-workflow").click()
    child = Board(page, server, child_id)
    child.node("a").get_by_label("Template").fill("[{{input}}]")
    child.document()
    for graph_id, result in ((second.id, "([two])"), (first.id, "([one])")):
        board = Board(page, server, graph_id)
        expect(board.canvas.get_by_label("Template").first).to_be_attached()
        assert "[{{input}}]" in board.canvas.locator("textarea").evaluate_all(
            "all => all.map(e => e.value)"
        )
        assert board.run() == [result]

    board.menu("Wrap", "Ungroup")
    expect(board.node("a").get_by_label("Template")).to_be_editable()
    assert sorted(board.ends()) == [("a", "b"), ("b", "o"), ("p", "a")]


def test_undo_groups_and_the_clipboard(page, server, axe, screenshot):
    flow = Flow(name="From", params=[{"name": "who", "default": "you"}])
    flow.prompt("p", "hi {{param:who}}").convert("c", "{{input}}!", "p").output("o", "c")
    board = Board(page, server, saved(server, spread(flow)))
    original = board.document()["nodes"]
    press = page.keyboard.press

    board.drag(board.head("c"), board.at(480, 90))
    press("Control+m")
    press("Control+b")
    assert board.record("c").items() >= {"muted": True, "bypassed": True}.items()
    press("Control+g")
    frame = board.record("c")["subOf"]
    board.drag(board.head("c"), board.at(480, 500))
    assert "subOf" not in board.record("c")
    press("Delete")
    expect(board.wires).to_have_count(0)
    for _ in range(6):
        press("Control+z")
    assert board.document()["nodes"] == original
    for _ in range(4):
        press("Control+Shift+z")
    assert board.record("c")["subOf"] == frame
    board.head(frame).click()
    board.inspector.get_by_label("For each").check()
    assert board.record(frame)["data"]["forEach"] is True
    press("Escape")
    board.document()
    held = []
    page.route("**/tidy*.js", lambda route: held.append(route))
    press("t")
    wait_for(lambda: board.settle() or held)
    expect(page.locator(".ed-saving")).to_have_text("Saving")
    held[0].continue_()
    expect(page.get_by_role("button", name="Redo")).to_be_disabled()
    assert board.record("c")["position"]["y"] == pytest.approx(
        board.record("p")["position"]["y"], abs=40
    )

    press("Control+a")
    press("Control+c")
    other = Board(page, server, server("POST graphs", {"name": "To"})["id"])
    page.mouse.move(*other.at(40, 80))
    press("Control+v")
    expect(other.wires).to_have_count(2)
    pasted = other.document()
    assert pasted["params"] == flow.document["params"]
    assert [node["type"] for node in pasted["nodes"]] == [
        "prompt",
        "prompt-convert",
        "output",
        "group",
    ]
    assert pasted["nodes"][1]["subOf"] == pasted["nodes"][3]["id"] != frame
    press("Control+d")
    expect(other.nodes).to_have_count(8)

    page.get_by_role("button", name="Graph", exact=True).click()
    page.get_by_role("menuitem", name="Export").click()
    expect(page.get_by_text("The graph is on the clipboard")).to_be_visible()
    press("Control+v")
    expect(page.get_by_role("dialog")).to_be_visible()
    (imported,) = wait_for(lambda: [g for g in server("GET graphs") if g["unconfirmedImport"]])
    assert imported["nodeCount"] == 8, "an export is imported, never pasted as the user's own"
    press("Escape")

    page.get_by_role("button", name="Graph", exact=True).click()
    page.get_by_role("menuitem", name="Versions").click()
    page.get_by_role("dialog").get_by_role("listitem").last.get_by_role("button").click()
    screenshot(page, "editor-versions")
    axe(page)
    page.get_by_role("button", name="Restore").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(other.nodes).to_have_count(0)
    press("Control+z")
    assert len(other.document()["nodes"]) == 8


def test_notes_frames_and_results_are_edited_in_place(page, server, axe, screenshot):
    flow = Flow().prompt("p", "hi").output("o", "p", subOf="g").add("n", "note", text="old")
    spread(flow)
    flow.add("g", "group", label="Box", size={"width": 280, "height": 200})
    flow.node("g")["position"] = {"x": 270, "y": -50}
    board = Board(page, server, saved(server, flow.document))

    board.node("n").dblclick()
    board.node("n").get_by_label("Text").fill("new")
    x, y = middle(grip := board.node("n").locator(".ed-grip"))
    board.hold(grip, (x - 60, y + 60))
    board.document()  # The save of the text must not undo the resize that is under way.
    page.mouse.up()
    board.settle()
    note = board.record("n")["data"]
    assert note["text"] == "new"
    assert note["size"]["width"] < 280
    assert note["size"]["height"] > 110

    board.node("p").focus()
    for key in ("Enter", "ArrowDown", "ArrowDown"):
        page.keyboard.press(key)
    expect(board.inspector.get_by_role("heading", name="Prompt")).to_be_visible()
    assert board.record("p")["position"] == {"x": 0, "y": 10}

    assert board.run() == ["hi"]
    expect(board.node("o").get_by_role("region")).to_have_text("hi")
    # The edit makes sure that the page has taken in what the run wrote.
    board.node("p").get_by_label("Text").fill("ho")
    assert board.record("o")["data"]["content"] == "hi"
    board.menu("o", "Clear its result")
    expect(board.node("o")).to_contain_text("The result shows here.")
    assert "content" not in board.record("o")["data"]

    page.get_by_role("button", name="Collapse Box").click()
    expect(board.node("o")).to_have_count(0)
    expect(board.wires).to_have_count(1)
    assert board.ends() == [("p", "o")]
    screenshot(page, "editor-folded")

    dropped = page.evaluate_handle(
        """text => {
            const data = new DataTransfer();
            data.items.add(new File(["\\ufeff" + text], "flow.json"));
            return data;
        }""",
        json.dumps(Flow(name="Dropped").prompt("p", "hi").agent("a", "p").document),
    )
    board.canvas.dispatch_event("drop", {"dataTransfer": dropped})
    expect(page.get_by_role("dialog", name="Review “Dropped”")).to_be_visible()
    page.get_by_role("button", name="Open without confirming").click()
    expect(page.get_by_text("This graph was imported.")).to_be_visible()
    axe(page)


def test_every_node_type_can_be_added_and_inspected(page, server, axe, screenshot):
    types = server("GET node-types")
    board = Board(page, server, server("POST graphs", {})["id"])
    for kind in types:
        board.palette.get_by_role("button", name=kind["name"], exact=True).and_(
            page.locator(".ed-offer")
        ).click()
    assert [node["type"] for node in board.document()["nodes"]] == [kind["id"] for kind in types]
    page.keyboard.press(".")
    for kind in types:
        board.node(kind["name"]).dispatch_event("click")
        expect(board.inspector.get_by_role("heading", level=2)).to_have_text(kind["name"])
        if kind["id"] in ("judge", "context"):
            screenshot(page, f"editor-inspector-{kind['id']}")
            axe(page)
