"""The project's own files on the canvas, beside a text editor."""

import json

from playwright.sync_api import expect

from tests.canvas.board import Board
from tests.canvas.watching import button, shows
from tests.graphs import Flow, wait_for
from tests.round_trip.files import FIX, project_file

SHORT = """\
steps:
  # Says hello.
  hello:
    text: 'Hello'  # for now

  echo:
    run: echo {{ hello }}
"""


class FileBoard(Board):
    def __init__(self, page, server, name, content):
        self.file = project_file(name, content)
        page.goto(f"/file?path=.threadle/workflows/{name}")
        super().__init__(page, server, None)

    def arrive(self):
        expect(self.nodes.first).to_be_visible()

    def text(self):
        self.wait_until_saved()
        return self.file.read_text()

    def links(self, kind):
        return self.canvas.locator(f".react-flow__edge.ed-{kind}")

    def link(self, name):
        return self.canvas.locator(f'.react-flow__edge[data-id="{name}"]')


def test_a_file_is_listed_drawn_and_renamed_in_place(page, server, axe, screenshot):
    project_file("fix.yaml", FIX)
    page.reload()
    row = page.get_by_role("list", name="Workflow files").get_by_role("link", name="Fix an issue")
    expect(row).to_contain_text(".threadle/workflows/fix.yaml")
    screenshot(page, "files")
    axe(page)
    row.click()
    page.wait_for_url("**/file?*")
    board = FileBoard(page, server, "fix.yaml", FIX)
    expect(board.node("repair")).to_contain_text("if triage.bug")
    expect(board.node("rounds")).to_contain_text("repeat at most 5×")
    expect(board.links("order")).to_have_count(5)
    expect(board.links("reference")).to_have_count(4)
    for link in ("ticket used by fix", "triage used by repair", "triage used by land"):
        expect(board.link(link)).to_be_attached()
    screenshot(page, "file")
    axe(page)

    board.head("triage").click()
    name = board.inspector.get_by_label("Id", exact=True)
    name.fill("ticket")
    expect(board.inspector.get_by_role("alert")).to_have_text("“ticket” is taken in this workflow.")
    name.fill("sort")
    name.press("Enter")
    expect(board.link("sort used by land")).to_be_attached()
    renamed = FIX.replace("triage", "sort")
    assert board.text() == renamed
    screenshot(page, "file-inspector")
    axe(page)
    page.get_by_role("tab", name="Source").click()
    expect(page.get_by_role("region", name="Source").locator("div")).to_have_text(
        renamed.splitlines()
    )
    screenshot(page, "file-source")
    axe(page)
    button(page, "Undo").click()
    assert board.text() == FIX
    assert server("GET graphs") == []


def test_steps_are_added_completed_moved_and_run(page, server, axe, screenshot):
    board = FileBoard(page, server, "short.yaml", SHORT)
    button(page, "Run").click()
    page.get_by_label("I trust this workflow").check()
    button(page, "Start").click()
    shows(page, "done", echo="success")

    board.head("hello").click()
    board.palette.get_by_role("button", name="text", exact=True).click()
    board.text()
    field = board.inspector.get_by_label("Text", exact=True)
    field.press_sequentially("{{")
    names = page.get_by_role("listbox", name="Names").get_by_role("option")
    expect(names.locator("span")).to_have_text(["hello", "job.id", "job.scratch"])
    screenshot(page, "file-names")
    axe(page)
    field.press_sequentially("he")
    expect(names).to_have_count(1)
    field.press("Enter")
    field.press_sequentially(" there")
    added = '  text:\n    text: "{{ hello }} there"\n\n'
    assert board.text() == SHORT.replace("  echo:\n", added + "  echo:\n")

    board.inspector.get_by_label("If", exact=True).fill("hello != ''")
    expect(board.node("text")).to_contain_text("if hello != ''")
    button(board.inspector, "Run later").click()
    added = "\n  text:\n    if: hello != ''\n    text: \"{{ hello }} there\"\n"
    assert board.text() == SHORT + added

    page.keyboard.press("Escape")
    board.drag(board.head("hello"), board.at(80, 60))
    assert board.text() == SHORT + added
    moved = board.node("hello").evaluate("card => card.style.transform")
    page.reload()
    wait_for(lambda: board.node("hello").evaluate("card => card.style.transform") == moved)

    assert board.run() == ["Hello there"], "the user's own edits ask for no new consent"


def test_a_block_takes_steps_and_a_wired_file_takes_wires(page, server):
    board = FileBoard(page, server, "short.yaml", SHORT)
    board.head("echo").click()
    page.keyboard.press("Control+g")
    board.inspector.get_by_label("Repeat").fill("2")
    block = "  block:\n    repeat: 2\n    steps:\n      echo:\n        run: echo {{ hello }}\n"
    assert board.text() == SHORT[: SHORT.index("  echo:")] + block
    board.menu("block", "Ungroup")
    assert board.text() == SHORT

    wired = "steps:\n  p: {uses: prompt, wired: true}\n  o: {uses: output, wired: true}\n"
    board = FileBoard(page, server, "wired.yaml", wired)
    board.drag(board.port("p", "out"), board.port("o", "in"))
    assert board.text() == wired + "wires:\n  - p -> o\n"
    button(page, "Undo").click()
    assert board.text() == wired


def test_edits_from_both_sides_merge_and_a_broken_file_is_left_alone(tabs, server, axe, screenshot):
    tabs.allow("status of 409")
    board = FileBoard(page := tabs.open(), server, "short.yaml", SHORT)
    hello, echo = (board.node(step).get_by_role("textbox") for step in ("hello", "echo"))
    board.file.write_text(theirs := SHORT.replace("echo {{", "printf {{"))
    expect(echo).to_have_value("printf {{ hello }}")

    board.file.write_text(broken := theirs + "    retyr: 1\n")
    expect(page.get_by_role("alert").first).to_contain_text("short.yaml:8:5")
    hello.fill("Hi")
    expect(page.locator(".ed-saving")).to_have_text("Not saved")
    assert board.file.read_text() == broken
    screenshot(page, "file-broken")
    axe(page)

    other = tabs.open("/file?path=.threadle/workflows/short.yaml")
    expect(other.locator("[data-wrong]")).to_have_text("retyr: 1")
    screenshot(other, "file-unloadable")
    axe(other)

    board.file.write_text(mended := theirs + "    retry: 1  # mended\n")
    assert board.text() == mended.replace("'Hello'", "'Hi'")
    expect(other.get_by_role("region", name="Canvas").get_by_label("Text")).to_have_value("Hi")


def test_a_json_file_is_edited_in_place(page, server):
    text = json.dumps(Flow().prompt("p", "hi").output("o", "p").document, indent="\t")
    board = FileBoard(page, server, "plain.json", text)
    board.node("p").get_by_label("Text").fill("ho")
    assert board.text() == text.replace('"hi"', '"ho"')
    assert board.run() == ["ho"]
    assert board.text() == text.replace('"hi"', '"ho"')
