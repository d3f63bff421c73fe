"""The editor, worked with a real mouse."""

import json

from playwright.sync_api import expect

from tests.graphs import wait_for

NOT_THE_AUTHORS = {"id", "schemaVersion", "createdAt", "updatedAt", "revision", "unconfirmedImport"}


def saved(server, document):
    """Saves it as the user's own graph, and returns the id."""
    graph_id = server("POST graphs", {})["id"]
    server(f"PUT graphs/{graph_id}", document)
    return graph_id


def spread(flow):
    """With its nodes in rows of three."""
    for index, node in enumerate(flow.document["nodes"]):
        node["position"] = {"x": index % 3 * 300, "y": index // 3 * 200}
    return flow.document


def middle(locator):
    locator.wait_for(state="attached")
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


class Board:
    def __init__(self, page, server, graph_id):
        self.page, self.server, self.id = page, server, graph_id
        self.canvas = page.get_by_role("region", name="Canvas")
        self.inspector = page.get_by_role("complementary", name="Inspector")
        self.palette = page.get_by_role("complementary", name="Palette")
        self.nodes = self.canvas.locator(".react-flow__node")
        self.wires = self.canvas.locator(".react-flow__edge")
        self.arrive()
        self.settle()

    def arrive(self):
        if not self.page.url.endswith(path := f"/graph/{self.id}"):
            self.page.evaluate("path => history.pushState(null, '', path)", path)
        name = self.server(f"GET graphs/{self.id}")["name"]
        expect(self.page.get_by_label("Workflow name")).to_have_value(name)

    def settle(self):
        self.page.evaluate(
            "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"
        )

    def node(self, name):
        """By its id, or by its title."""
        quoted = json.dumps(name, ensure_ascii=False)
        return self.canvas.locator(
            f".react-flow__node:is([data-id={quoted}], [aria-label={quoted}])"
        )

    def head(self, name):
        return self.node(name).locator(".ed-head strong")

    def port(self, name, side, port=""):
        return self.node(name).locator(
            f'[data-side="{side}"][data-port="{port}"] .react-flow__handle'
        )

    def at(self, x, y):
        """A point of the canvas, from its corner."""
        box = self.canvas.bounding_box()
        return box["x"] + x, box["y"] + y

    def hold(self, start, end):
        """Drags, and does not let go. Each end is a locator or a point."""
        start, end = (each if isinstance(each, tuple) else middle(each) for each in (start, end))
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(start[0] + 3, start[1] + 3)
        self.page.mouse.move(*end, steps=3)

    def drag(self, start, end):
        self.hold(start, end)
        self.page.mouse.up()
        self.settle()

    def choose(self, search):
        """Takes the first match in the list that is open."""
        dialog = self.page.get_by_role("dialog")
        dialog.get_by_role("combobox").fill(search)
        expect(dialog.get_by_role("option", selected=True)).to_contain_text(search)
        self.page.keyboard.press("Enter")

    def menu(self, name, item):
        self.head(name).click(button="right")
        self.page.get_by_role("menu").get_by_text(item, exact=True).click()

    def wait_until_saved(self):
        """An edit that is still to come counts too."""
        self.settle()
        expect(self.page.locator(".ed-saving")).to_have_text("Saved")

    def document(self):
        self.wait_until_saved()
        return self.server(f"GET graphs/{self.id}")

    def record(self, node_id):
        return next(node for node in self.document()["nodes"] if node["id"] == node_id)

    def ends(self):
        return [(edge["source"], edge["target"]) for edge in self.document()["edges"]]

    def run(self):
        """Returns the texts of the outputs."""
        earlier = {job["id"] for job in self.server("GET jobs")}
        self.page.get_by_role("button", name="Run", exact=True).click()
        (job_id,) = wait_for(lambda: {job["id"] for job in self.server("GET jobs")} - earlier)
        return list(self.server.outputs(job_id).values())
