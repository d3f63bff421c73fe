"""Starting, watching and steering runs on the canvas."""

import re

import pytest
from playwright.sync_api import expect

from tests.canvas.watching import button, card, choose, shows
from tests.git.support import Repo
from tests.graphs import Flow, wait_for
from tests.web.conftest import closed_port  # noqa: F401


def edit(server, graph_id, node_id, **data):
    graph = server(f"GET graphs/{graph_id}")
    next(node for node in graph["nodes"] if node["id"] == node_id)["data"].update(data)
    server(f"PUT graphs/{graph_id}", graph)


def latest(server):
    return server("GET jobs")[0]["id"]


def test_a_gate_is_edited_after_a_reload(page, server, opened, gated, axe, screenshot):
    gated.node("p")["data"]["text"] = "Dear {{param:who}}"
    graph_id = opened(gated)
    button(page, "Run").click()
    page.get_by_role("dialog").get_by_label("who").fill("Ada")
    axe(page)
    button(page, "Start").click()
    text = page.get_by_label("Text to pass on")
    expect(text).to_have_value("Dear Ada")
    text.fill("Dear Ada, hello")

    page.goto("/?view=runs")
    expect(page).to_have_title("(1 waiting) Runs · threadle")
    expect(page.get_by_role("status", name="Runs that need you")).to_contain_text("Test waits")
    expect(page.get_by_role("table", name="Runs")).to_contain_text("waits for approval")
    axe(page)
    screenshot(page, "runs")
    server("PATCH settings", {"notifications": False})
    page.reload()
    expect(page).to_have_title(re.compile("1 waiting"))
    expect(page.get_by_role("status", name="Runs that need you")).to_be_empty()

    page.goto(f"/graph/{graph_id}")
    shows(page, "waiting", p="success", gate="waiting")
    expect(text).to_have_value("Dear Ada, hello")
    axe(page)
    screenshot(page, "gate")
    button(page, "Approve with edits").click()
    expect(card(page, "out")).to_contain_text("Dear Ada, hello")
    expect(page).not_to_have_title(re.compile("waiting"))
    assert server.outputs(latest(server)) == {"out": "Dear Ada, hello"}

    button(page, "Run detached").click()
    page.get_by_role("dialog").get_by_label("who").fill("Bob")
    page.get_by_label("Approve every gate").check()
    button(page, "Start").click()
    expect(card(page, "out")).to_contain_text("Dear Bob")


def test_fail_fix_resume_then_run_what_changed(calls, page, server, opened, flow, axe, screenshot):
    flow.prompt("p", "plan").agent("paid", "p").prompt("ask", "fail")
    flow.add("both", "knot", "ask", "paid", strategy="first")
    flow.agent("review", "both", label="Review").output("out", "review")
    graph_id = opened(flow.settings(spendTripwireUsd=0.05))
    choose(page, "Dry run")
    shows(page, "done", review="success")
    assert calls.started == []
    button(page, "Run").click()
    shows(page, "failed", paid="success", review="error")
    expect(card(page, "review")).to_contain_text("it went wrong")
    expect(card(page, "paid")).to_contain_text("$0.01")
    expect(page.get_by_role("meter")).to_have_attribute("value", "0.02")
    axe(page)
    screenshot(page, "failed")

    card(page, "ask").get_by_role("textbox").fill("check")
    button(page, "Resume").click()
    shows(page, "done", paid="reused", review="success")
    assert calls.started == ["plan", "fail", "check"]
    resumed = latest(server)

    card(page, "ask").get_by_role("textbox").fill("again")
    choose(page, "Run what changed")
    plan = page.get_by_role("dialog")
    expect(plan).to_contain_text("1 of 2 would run. Last time that cost $0.02. Reuse saves $0.01.")
    expect(plan.get_by_role("row", name="Review")).to_contain_text("its input changed")
    assert len(calls.started) == 3
    screenshot(page, "plan")
    button(page, "Start").click()
    expect(card(page, "out")).to_contain_text("<again>")
    shows(page, "done")
    card(page, "review").get_by_text("Review", exact=True).click(button="right")
    page.get_by_role("menuitem", name="Run from here").click()
    wait_for(lambda: len(calls.started) == 5)
    assert calls.started[3:] == ["again", "again"]

    server.when(latest(server), "done", live=False)
    edit(server, graph_id, "review", label="Renamed")
    page.goto(f"/run/{resumed}")
    expect(card(page, "out")).to_contain_text("<check>")
    expect(card(page, "review")).to_contain_text("Review")
    timeline = page.get_by_role("region", name="Timeline")
    button(timeline, "Review").click()
    expect(page.get_by_role("region", name="Input from both")).to_have_text("check")
    expect(page.get_by_role("region", name="Exact prompt")).to_have_text("check")
    expect(page.get_by_role("region", name="Output", exact=True)).to_have_text("<check>")
    axe(page)
    screenshot(page, "run")


def test_a_run_from_a_terminal_streams_and_is_stopped(claude, page, opened, flow, cli, screenshot):
    flow.prompt("p", "[[shell:sleep 0 && sleep 99]]").agent(
        "a", "p", allowedTools=["Bash(sleep:*)"]
    )
    graph_id = opened(flow.output("out", "a").settings(spendTripwireUsd=2))
    shows(page, a="idle")
    process = cli.start("run", graph_id)
    shows(page, "running", a="running")
    expect(card(page, "a")).to_contain_text("Bash sleep 0 && sleep 99")
    page.reload()
    expect(card(page, "a")).to_contain_text("Bash sleep 0 && sleep 99")
    screenshot(page, "running")
    button(page, "Stop").click()
    shows(page, "cancelled", a="idle")
    process.communicate(timeout=60)
    assert process.returncode != 0


def test_an_import_is_refused_then_agreed_to_and_starves(
    calls, page, opened, flow, axe, screenshot
):
    flow.prompt("p", "fail").agent("red", "p", model=None, continueOnError=True, label="Critic")
    flow.convert("next", "{{input}}", "red").output("out", "next").prompt("off", "x", muted=True)
    opened(flow, imported=True)
    button(page, "Run").click()
    dialog = page.get_by_role("dialog")
    expect(dialog.get_by_role("alert")).to_contain_text("Critic: no model is set")
    expect(button(dialog, "Start")).to_be_disabled()
    axe(page)
    screenshot(page, "refusal")
    dialog.get_by_label("Model").fill("small")
    expect(dialog).to_contain_text("Critic: probe, model small")
    dialog.get_by_label("I trust this workflow").check()
    assert calls.started == []
    button(dialog, "Start").click()
    shows(page, "done", red="error", next="starved", out="starved", off="muted")
    screenshot(page, "starved")
    button(card(page, "out"), "Critic").click()
    expect(page.locator(".react-flow__node.selected")).to_have_attribute("data-id", "red")


@pytest.fixture
def claude(real_cli):
    return real_cli("claude-code")


def test_a_live_handoff_is_a_chat(claude, page, server, opened, flow, axe, screenshot):
    partner = {"ref": {"provider": "claude-code"}, "handoffKind": "transcript-excerpt"}
    flow.prompt("p", "Plan the shed").add("chat", "live-handoff", "p", **partner)
    opened(flow.output("out", "chat"))
    button(page, "Run").click()
    messages = page.get_by_role("log", name="Messages")
    expect(messages).to_contain_text("mock reply to: Plan the shed")
    page.get_by_role("textbox", name="Message", exact=True).fill("Make it green")
    page.keyboard.press("Enter")
    expect(button(page, "Hand over")).to_be_disabled()
    expect(button(page, "Hand over")).to_be_enabled()
    expect(messages.locator("[data-role=assistant]").last).to_contain_text(
        "mock reply to: Make it green"
    )
    axe(page)
    screenshot(page, "chat")
    button(page, "Hand over").click()
    assert "mock reply to: Make it green" in server.outputs(latest(server))["out"]

    unnamed = {"provider": "claude-code", "sessionId": ""}
    later = Flow().prompt("p", "And the roof?").add("s", "session", "p", ref=unnamed)
    opened(later.output("out", "s"))
    button(page, "Run").click()
    offered = page.locator("dialog datalist [value^='claude-code:']").get_attribute("value")
    page.get_by_role("dialog").get_by_label("session", exact=True).fill(offered)
    button(page, "Start").click()
    expect(card(page, "out")).to_contain_text("mock reply to: And the roof?")


def test_script_never_runs_and_no_remote_image_is_fetched(page, server, opened, flow, closed_port):  # noqa: F811
    # Any request to it fails the test, as one that leaves the server.
    image = f"http://127.0.0.1:{closed_port}/x.png"
    run = "console.error('script ran')"
    html = f'<p>shown</p><script>{run}</script><img src="{image}" onerror="{run}">'
    texts = {
        "html": f'{html}<div style="background: url({image})">.</div>',
        "markdown": f"# shown\n![]({image}) [link](javascript:{run})\n\n{html}",
        "svg": f'<svg xmlns="http://www.w3.org/2000/svg" onload="{run}"><script>{run}</script>'
        f'<image href="{image}"/><text y="20">shown</text></svg>',
    }
    for mode, text in texts.items():
        flow.prompt(f"p-{mode}", text).output(mode, f"p-{mode}", renderMode=mode, label=html)
    opened(flow)
    button(page, "Run").click()
    shows(page, "done")
    expect(page.get_by_role("region", name="Log lines")).to_contain_text("<script>")
    page.get_by_role("tab", name="Outputs").click()
    outputs = page.get_by_role("tabpanel", name="Outputs")
    expect(outputs.get_by_role("heading", name="shown")).to_be_visible()
    expect(outputs.get_by_role("button", name=html, exact=True)).to_have_count(3)
    expect(outputs.frame_locator("iframe").first.get_by_text("shown")).to_be_visible()
    for frame in page.frames:
        frame.wait_for_load_state()


def test_a_long_log_and_output_lose_nothing_over_a_reconnection(page, tabs, server, flow):
    tabs.allow("ERR_")
    flow.prompt("p", "a line\n" * 1000).convert("wide", "{{input}}" * 100 + "the end", "p")
    flow.output("big", "wide").add("gate", "approval", "small").prompt("small", "x")
    for number in range(3):
        flow.output(f"o{number}", "gate")
    flow.prompt("many", "\n".join(map(str, range(700))))
    flow.add("split", "iterator", "many", splitMode="lines", maxItems=700)
    job = server.start(flow.agent("a", "split"), extra={"dry-run": True})
    wait_for(lambda: server(f"GET jobs/{job}/result")["nodes"]["a"]["status"] == "success")
    page.goto(f"/run/{job}")
    expect(page.get_by_label("Text to pass on")).to_be_visible()
    page.get_by_role("tab", name="Log").click()
    expect(page.get_by_text(re.compile(r"^[\d,]+ lines$"))).to_be_visible()

    tabs.context.set_offline(True)
    page.evaluate("window.stop()")
    expect(page.get_by_text("The server does not answer")).to_be_visible()
    server.answer(job)
    server.outputs(job)
    tabs.context.set_offline(False)
    shows(page, "done")
    count, page_ = 0, {"cursor": 0, "more": True}
    while page_["more"]:
        page_ = server(f"GET jobs/{job}/logs", after=page_["cursor"])
        count += len(page_["lines"])
    assert count > 2000
    expect(page.get_by_text(f"{count:,} lines", exact=True)).to_be_visible()
    expect(page.locator(".run-log-line").last).to_contain_text(page_["lines"][-1]["line"])
    assert page.locator(".run-log-line").count() < 100

    page.get_by_role("tab", name="Outputs").click()
    page.get_by_role("button", name="Show all 700,007 characters").click()
    whole = page.get_by_role("region", name="All of big")
    whole.press("End")
    expect(whole).to_contain_text("the end")
    assert len(whole.inner_text()) < 20_000


def test_a_candidate_is_picked_by_its_diff(calls, page, server, flow, project, axe, screenshot):
    repo = Repo(project)
    repo.git("init", "-q")
    # The probe's edit is its note of each call.
    repo.commit({".gitignore": "flow.json\n"})
    for name, prompt in (("small", "little"), ("large", "much\n" * 2500)):
        flow.prompt(f"p-{name}", prompt).agent(name, f"p-{name}", isolation="worktree", label=name)
    flow.add("gate", "approval", "small", "large").add("apply", "apply-patch", "gate")
    job = server.start(flow.output("comment", "gate:rejected"))
    page.goto(f"/run/{job}")
    expect(button(page, "Approve")).to_be_disabled()
    evidence = page.get_by_role("region", name="Evidence")
    page.get_by_role("radio", name="large").check()
    expect(evidence).to_contain_text("calls +5002")
    assert evidence.locator(".run-diff-line").count() < 200
    page.get_by_label("Comment for the agent").fill("Less, please")
    button(page, "Send back").click()
    assert server.outputs(job) == {"comment": "Less, please"}

    page.goto(f"/run/{(job := server.start(flow))}")
    page.get_by_role("radio", name="small").check()
    expect(evidence.locator("[data-kind=add] pre").first).to_contain_text("start little")
    axe(page)
    screenshot(page, "diff")
    button(page, "Approve").click()
    server.outputs(job)
    assert calls.started == ["little"]


def test_a_frame_lists_its_items_and_a_ceiling_is_raised(calls, page, server, flow, screenshot):
    flow.prompt("p", "one\nfail\nthree\nfour").add("split", "iterator", "p", splitMode="lines")
    flow.add("each", "group", label="Each", forEach=True).agent("a", "split", subOf="each")
    page.goto(f"/run/{server.start(flow, maxSpend=0.025)}")
    shows(page, "failed")
    button(page, "Resume").click()
    page.get_by_label("Spend ceiling").fill("1")
    button(page.get_by_role("dialog"), "Resume").click()
    frame = page.locator('.react-flow__node[data-id="each"]')
    button(page.get_by_role("region", name="Timeline"), "Each").click()
    expect(page.get_by_role("complementary")).to_contain_text("3 done · 1 failed")
    button(page, "Only failed").click()
    expect(page.get_by_role("region", name="Items")).to_have_text(re.compile("^fail.*went wrong$"))
    screenshot(page, "items")
    expect(frame).to_contain_text("3 done · 1 failed")


def test_a_resume_asks_for_consent_and_a_widget_opens_its_node(calls, tabs, page, server, flow):
    tabs.allow("status of 428")
    flow.prompt("p", "fail").agent("a", "p", access="full").output("out", "a")
    job = server.start(flow, acceptImported=True)
    page.goto(f"/run/{job}")
    shows(page, "failed")
    flow.node("p")["data"]["text"] = "mended"
    flow.save()
    button(page, "Resume").click()
    dialog = page.get_by_role("dialog")
    expect(button(dialog, "Resume")).to_be_disabled()
    dialog.get_by_label("I trust this workflow").check()
    assert calls.started == ["fail"]
    button(dialog, "Resume").click()
    expect(card(page, "out")).to_contain_text("mended")

    card(page, "a").get_by_role("button", name="Model").click(force=True)
    expect(page.get_by_role("region", name="Input from p")).to_have_text("mended")
    page.goto("/?view=runs")
    page.get_by_role("tab", name="All logs").click()
    expect(page.get_by_role("region", name="Log lines")).to_contain_text("mended")
