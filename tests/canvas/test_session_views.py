"""The views of sessions, search, usage and the library."""

import csv
import json
import random
import re
import subprocess
import time
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.graphs import wait_for
from tests.sessions.stores import Transcript

DAY_MS = 86_400_000
HOSTILE = (
    "![far](http://images.invalid/a.png) [click](javascript:window.ran=1) "
    "<img src=x onerror='window.ran = 1'> <script>window.ran = 1</script>"
)
ANSWER = """\
The race is in `reserve()`: two requests read the stock before either writes it.

## What I changed

- Took the row's lock **before** the read
- Added a test that buys the last item twice at once

```python
with db.transaction():
    stock = db.one("SELECT count FROM stock WHERE sku = %s FOR UPDATE", sku)
```

| Suite | Result |
|---|---|
| checkout | 42 passed |
"""


def ago(days):
    return int(time.time() * 1000 - days * DAY_MS)


def link_to(cli, *words):
    return re.sub(r"^http://[^/]+", "", cli("open", *words, "--print").out.strip())


def stays_inert(page):
    assert page.evaluate("[window.ran, document.querySelectorAll('main img').length]") == [None, 0]
    expect(page.locator("a[href^=javascript]")).to_have_count(0)


def checkout_session(directory="/home/me/shop"):
    thought = {"type": "thinking", "thinking": "Both read the stock first; a lock would serialise."}
    transcript = Transcript("checkout-1", directory, time=ago(0.01))
    transcript.user("Checkout oversells when two people buy the last item")
    transcript.answer("c1", 80, [thought, {"type": "text", "text": "Let me look at the stock."}])
    transcript.tool("Read", "def reserve(sku):\n    ...", file_path=f"{directory}/stock.py")
    transcript.tool("Edit", "ok", file_path=f"{directory}/stock.py", new_string="lock()\nread()")
    transcript.tool("Bash", "42 passed in 3.1s", command="pytest tests/checkout -q")
    return transcript.answer("c2", 900, ANSWER, cache_read_input_tokens=180_000)


@pytest.fixture
def month():
    """A month of work in four projects."""
    rng = random.Random(1)
    tasks = ["Add paging to", "Why is it slow to load", "Write tests for", "Tidy up"]
    parts = ["the order history", "the invoice export", "the login form", "the webhook queue"]
    for number in range(24):
        project = rng.choice(["shop", "shop", "billing-api", "docs-site", "infra"])
        model = rng.choice(["claude-sonnet-4-5", "claude-opus-4-1", "claude-haiku-4-5"])
        transcript = Transcript(f"day-{number}", f"/home/me/{project}", time=ago(number * 1.1 + 1))
        transcript.user(f"{rng.choice(tasks)} {rng.choice(parts)}")
        cached = rng.randrange(200_000, 3_000_000)
        transcript.answer(f"m{number}", cached // 90, model=model, cache_read_input_tokens=cached)


def test_empty_views_say_what_to_do_and_fill_by_themselves(page, axe, screenshot):
    for view, words in (
        ("Library", "The library is empty"),
        ("Usage", "Nothing was used in these days"),
        ("Search", "Find what was said"),
        ("Sessions", "No sessions yet"),
    ):
        page.get_by_role("navigation", name="Views").get_by_role("link", name=view).click()
        expect(page.get_by_text(words)).to_be_visible()
        screenshot(page, f"empty-{view.lower()}")
    axe(page)
    Transcript("first").user("Hello there")
    expect(page.get_by_role("link", name="Hello there")).to_be_visible()


def test_a_session_is_found_read_followed_and_forgotten(month, tabs, cli, axe, screenshot):
    transcript = checkout_session()
    helper = Transcript("helper", parent="checkout-1").user("List the callers of reserve")
    helper.append(b"{not json\n").answer("h", 40)
    Transcript("hostile", time=ago(0.5)).user(HOSTILE).answer("x", 1, HOSTILE)
    page = tabs.open("/?view=sessions")
    rows = page.get_by_role("table", name="Sessions").locator("tbody tr")
    expect(rows).to_have_count(26)
    expect(rows.first).to_contain_text(re.compile(r"oversells.*1 subagent.*shop.*181k.*≈\$0\.0"))
    expect(page.get_by_text("could be read: 1 flaw")).to_be_visible()

    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as agent:
        (live := Path.home() / ".claude/sessions").mkdir()
        state = {"pid": agent.pid, "sessionId": "checkout-1", "status": "busy"}
        (live / f"{agent.pid}.json").write_text(json.dumps(state))
        expect(rows.first).to_contain_text("running")
        axe(page)
        screenshot(page, "sessions")
        page.get_by_role("searchbox").fill("javascript")
        expect(rows).to_have_count(1)
        rows.get_by_role("link").click()
        expect(page.get_by_text("[image not loaded: far]")).to_have_count(2)
        stays_inert(page)
        page.go_back()
        page.get_by_role("searchbox").fill("")
        page.get_by_label("State").select_option("running")
        expect(rows).to_have_text([re.compile("oversells")])
        rows.get_by_role("link").click()

        expect(page.get_by_role("heading", name="What I changed")).to_be_visible()
        expect(page.locator("pre", has_text="lock()")).to_have_count(0)
        page.get_by_role("button", name="Edit").click()
        expect(page.locator("pre", has_text="lock()")).to_contain_text("new_string:\nlock()\n")
        axe(page)
        screenshot(page, "session")
        page.get_by_role("button", name="Copy the command").click()
        command = "cd /home/me/shop && claude --resume checkout-1"
        wait_for(lambda: page.evaluate("navigator.clipboard.readText()") == command)

        # It follows the end, over a page's edge too, until the reader scrolls away.
        page.get_by_role("region", name="Messages").evaluate("list => list.scrollTop = 1e6")
        for number in range(120):
            transcript.answer(f"n{number}", 1, f"Step {number} is done.")
        expect(page.get_by_text("Step 119 is done.")).to_be_in_viewport()
        page.get_by_role("button", name="To the start").click()
        expect(page.get_by_text("Let me look at the stock.")).to_be_in_viewport()
        expect(page.get_by_role("button", name="Edit")).to_have_attribute("aria-expanded", "true")
        transcript.answer("last", 1, "All finished.")
        expect(page.get_by_role("tab", name="Transcript")).to_contain_text("130")
        expect(page.get_by_text("Let me look at the stock.")).to_be_in_viewport()
        page.get_by_role("button", name="Follow").click()
        expect(page.get_by_text("All finished.")).to_be_in_viewport()
    expect(page.get_by_text("running", exact=True)).to_be_hidden()

    page.get_by_role("tab", name="Files").click()
    expect(page.get_by_role("region", name="Files")).to_have_text("stock.pyreadedit")
    page.get_by_role("tab", name="Subagents").click()
    expect(page.get_by_role("table", name="Subagents")).to_contain_text("1 flaw")
    screenshot(page, "subagents")
    page.goto(link_to(cli, "session", f"claude-code:{helper.id}"))
    expect(page.get_by_role("article").first).to_contain_text("List the callers")
    expect(page.get_by_text("could be read: 1 flaw")).to_be_visible()

    page.goto(link_to(cli, "session", "claude-code:checko"))
    page.wait_for_url("/blueprint/claude-code/checkout-1")
    page.get_by_role("button", name="More").click()
    page.get_by_role("menuitem", name="Forget").click()
    page.get_by_role("dialog").get_by_role("button", name="Forget").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Forgotten session")
    assert tabs.server("GET search", q="oversells")["results"] == []

    tabs.allow("status of 404")
    page.goto(link_to(cli, "session", "claude-code:no/such.one"))
    expect(page.get_by_role("alert")).to_contain_text('no session "claude-code:no/such.one"')


def test_a_hit_opens_a_long_transcript_at_its_message(tabs, server, cli, axe, screenshot):
    checkout_session()
    long = Transcript("long", "/home/me/shop", time=ago(2)).user("Go through the whole backlog")
    for number in range(1, 900):
        text = f"🎉🎉 The stock of plums is low. {HOSTILE}" if number == 400 else "Fine. " * number
        long.answer(f"l{number}", 1, text)
    server(
        "POST context/extract", {"source": {"provider": "claude-code", "sessionId": "checkout-1"}}
    )
    wait_for(lambda: server("GET search", q="plums")["results"])

    page = tabs.open(link_to(cli, "search", "%41 & c++"))
    expect(page.get_by_role("searchbox")).to_have_value("%41 & c++")
    expect(page.get_by_text("Nothing found")).to_be_visible()
    page.get_by_role("searchbox").fill("stock")
    in_library = page.get_by_role("region", name="Library").get_by_role("link")
    expect(in_library.locator("mark").first).to_have_text("stock")
    expect(in_library).to_have_attribute("href", re.compile("payload=[0-9a-f]{64}"))
    axe(page)
    screenshot(page, "search")

    page.get_by_role("searchbox").fill("")
    page.get_by_role("searchbox").press_sequentially("low plu")
    expect(page.locator("mark")).to_have_text(["plums", "low"])
    stays_inert(page)
    fetched = []
    page.on("request", lambda request: fetched.extend(re.findall(r"offset=(\d+)", request.url)))
    page.get_by_role("region", name="Transcripts").get_by_role("link").click()
    hit = page.locator("article[aria-current]")
    expect(hit).to_contain_text("The stock of plums")
    expect(hit).to_be_in_viewport(ratio=1)
    assert page.get_by_role("article").count() < 40
    assert set(fetched) == {"300", "400"}
    axe(page)
    screenshot(page, "hit")

    long.tool("Bash", "a line\n" * 100_000 + "the last line", command="make")
    page.goto("/blueprint/claude-code/long")
    result = page.get_by_role("button", name="Result")
    expect(result).to_be_in_viewport()
    result.click()
    show_all = page.get_by_role("button", name="Show all 700,013 characters")
    expect(show_all).not_to_be_in_viewport()
    expect(result).to_be_in_viewport()
    show_all.click()
    whole = page.get_by_role("region", name="The whole text")
    whole.evaluate("text => text.scrollTop = text.scrollHeight")
    expect(whole).to_contain_text("the last line")


def test_usage_agrees_with_the_command(month, tabs, cli, axe, screenshot):
    Transcript("odd", "=1+1", time=ago(100)).user("hi").answer("o", 50_000, model="homemade")
    page = tabs.open(link_to(cli, "usage"))
    totals = page.get_by_role("region", name="Totals")
    month = json.loads(cli("usage", "--since", "29d", "--json").out)
    expect(totals).to_contain_text(f"Cost≈${month['totals']['costUsd']:.2f}Input")
    chart = page.get_by_role("img", name="Cost by day")
    expect(chart.locator(".usage-bar")).to_have_count(len(month["rows"]))
    heights = chart.locator(".usage-bar").evaluate_all("all => all.map(a => a.getBBox().height)")
    costs = [row["costUsd"] for row in month["rows"]]
    scale = max(heights) / max(costs)
    assert heights == pytest.approx([cost * scale for cost in costs], abs=1)
    expect(page.get_by_role("region", name="By workflow")).to_contain_text("By hand")
    axe(page)
    screenshot(page, "usage")

    page.get_by_label("Range").select_option("All time")
    expect(totals).to_contain_text("No price is known for homemade")
    expect(page.get_by_role("row", name="homemade")).to_contain_text(re.compile(r"≈\$[\d.]+\?"))
    page.get_by_role("button", name="CSV").click()
    with page.expect_download() as download:
        page.get_by_role("menuitem", name="By project").click()
    text = download.value.path().read_text()
    assert text == cli("usage", "--by", "project", "--csv").out
    assert "'=1+1" in [row["project"] for row in csv.DictReader(text.splitlines())]

    day = month["rows"][3]["day"]
    page.get_by_label("Range").select_option("Choose days")
    page.get_by_label("First day").fill(day)
    page.get_by_label("Last day").fill(day)
    page.get_by_role("button", name="Show as a table").click()
    expect(page.get_by_role("table", name="Usage by day").locator("tbody tr")).to_have_text(
        [re.compile(day)]
    )


def test_the_library_keeps_tags_lends_and_deletes(tabs, server, axe, screenshot):
    checkout_session()
    Transcript("hostile").user(HOSTILE)
    server("POST context/extract", {"source": {"provider": "claude-code", "sessionId": "hostile"}})
    page = tabs.open("/blueprint/claude-code/checkout-1")
    for kind in ("files", "excerpt"):
        page.get_by_role("button", name="Save to library").click()
        page.get_by_label("What to keep").select_option(kind)
        page.get_by_role("button", name="Save", exact=True).click()
        expect(page.get_by_role("dialog")).to_be_hidden()
    page.get_by_role("button", name="Open", exact=True).click()
    content = page.get_by_role("region", name="Content")
    expect(content).to_contain_text("What I changed")
    for tag in ("race", "stock"):
        page.get_by_label("Add a tag").fill(tag)
        page.keyboard.press("Enter")
    listed = page.get_by_role("navigation", name="Payloads").get_by_role("button")
    expect(listed.first).to_contain_text("racestock")
    axe(page)
    screenshot(page, "library")
    page.get_by_role("button", name="Remove the tag stock").click()
    page.get_by_label("Tag", exact=True).select_option("race")
    expect(listed).to_have_text([re.compile("^Excerpt.*race$")])

    page.get_by_role("button", name="Use in a workflow").click()
    page.get_by_role("button", name="Add and open").click()
    page.wait_for_url("/graph/*")
    [node] = server(f"GET graphs/{page.url.rpartition('/')[2]}")["nodes"]
    assert node["data"]["payloadHash"] == server("GET payloads", tag="race")[0]["hash"]

    page.get_by_role("navigation", name="Views").get_by_role("link", name="Library").click()
    page.get_by_role("searchbox").fill("onerror")
    expect(content).to_contain_text("[image not loaded: far]")
    stays_inert(page)
    page.get_by_role("button", name="More").click()
    page.get_by_role("menuitem", name="Delete").click()
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.get_by_text("No payload fits")).to_be_visible()
    assert len(server("GET payloads")) == 2


@pytest.fixture
def shop(real_cli):
    return real_cli("claude-code").project


def test_what_spends_says_so_and_leads_to_its_run(shop, mock_model, tabs, server, axe, screenshot):
    def start(verb):
        dialog = page.get_by_role("dialog")
        expect(dialog).to_contain_text(re.compile(r"spends money.* sent to claude-code.*\$5"))
        axe(page)
        screenshot(page, verb.lower().replace(" ", "-"))
        dialog.get_by_role("button", name=verb, exact=True).click()
        page.wait_for_url("/run/*")
        job = page.url.rpartition("/")[2]
        server.when(job, "done")
        return json.dumps(mock_model.requests[-1].body)

    checkout_session(shop)
    page = tabs.open("/blueprint/claude-code/checkout-1")
    page.get_by_role("button", name="Hand off").click()
    page.get_by_label("What to ask").fill("Carry on from here")
    sent = start("Start the handoff")
    assert "Checkout oversells" in sent
    assert "Carry on from here" in sent
    page.locator(".react-flow__node[data-id=agent]").click(position={"x": 40, "y": 8})
    page.locator(".run-call").get_by_role("link").click()
    expect(page.get_by_role("article").first).to_contain_text("Carry on from here")

    page.goto("/blueprint/claude-code/checkout-1")
    page.get_by_role("button", name="Save to library").click()
    page.get_by_label("What to keep").select_option("summary")
    assert "Checkout oversells" in start("Start the summary")

    [taker] = [handover["result"]["sessionId"] for handover in server("GET lineage")["injects"]]
    page.get_by_role("navigation", name="Views").get_by_role("link", name="Library").click()
    expect(page.get_by_role("heading", name="Summary of Checkout")).to_be_visible()
    page.get_by_role("button", name="Send to a session").click()
    page.get_by_label("Send it to").select_option("resume-fork")
    page.get_by_role("dialog").get_by_label("Session").select_option(f"claude-code:{taker}")
    assert "Carry on from here" in start("Send")

    page.goto("/lineage")
    cards = page.get_by_role("region", name="Lineage").get_by_role("link")
    expect(cards).to_have_count(5)
    source, payload, result = (
        card.bounding_box()["x"]
        for card in (
            page.locator("main a[href$=checkout-1]"),
            cards.filter(has_text=re.compile("^Excerpt")),
            page.locator(f"main a[href$='{taker}']"),
        )
    )
    assert source < payload < result
    axe(page)
    screenshot(page, "lineage")
