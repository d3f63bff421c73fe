"""A Python workflow's run, whose steps appear as its code asks for them."""

from pathlib import Path

from playwright.sync_api import expect

from tests.canvas.watching import button, shows
from tests.graphs import wait_for
from tests.python_workflows.conftest import repo  # noqa: F401

REVIEW = """\
import threadle

@threadle.workflow
def review(flow):
    def check(name):
        answer = flow.agent(name, provider="probe", label="read", check=False)
        with flow.worktree() as tree:
            tree.shell(f"echo {name} >>a.txt", edits=True, label="edit")
        return answer.text

    answers = flow.map(check, ["quick", "slow", "fail"], parallel=3)
    flow.ask("Is that <b>all</b>?", choices=["yes", "no"])
    return answers[0]
"""

MANY = """\
import threadle

@threadle.workflow
def many(flow):
    def halve(number):
        return flow.step("divide", lambda n: 1 / (n - 250), number)

    flow.map(halve, range(300))
"""


def watched(page, server, cli, *arguments):
    process = cli.start("run", *arguments)
    (job,) = wait_for(lambda: server("GET jobs"))
    page.goto(f"/run/{job['id']}")
    return process


def row(page, title):
    return page.locator(".run-step").filter(has=button(page, title))


def test_steps_appear_under_their_items(calls, repo, page, server, cli, axe, screenshot):  # noqa: F811
    Path("review.py").write_text(REVIEW)
    calls.hold("slow")
    assert cli("run", "review.py", "--detach", "--port", str(server.port)).code == 0
    (job,) = server("GET jobs")
    page.goto(f"/run/{job['id']}")
    expect(row(page, "read [slow]")).to_contain_text("running")
    expect(row(page, "read [fail]")).to_contain_text("it went wrong")
    expect(row(page, "edit [quick]")).to_contain_text("done")
    for fact in ("review.py:6", "quick", "$0.01"):
        expect(row(page, "read [quick]")).to_contain_text(fact)
    expect(row(page, "check")).to_contain_text("2 done · 1 running")
    expect(row(page, "check")).to_contain_text("$0.03")
    expect(row(page, "edit [slow]")).to_have_count(0)

    details = page.get_by_role("complementary", name="Step")
    button(row(page, "read [slow]"), "read [slow]").click()
    expect(details.get_by_role("region", name="Exact prompt")).to_contain_text("slow")
    screenshot(page, "steps-running")
    axe(page)

    calls.release("slow")
    row(page, "edit [slow]").click()
    expect(details.get_by_role("region", name="Request")).to_contain_text("echo slow >>a.txt")
    expect(details.locator('[data-kind="add"] pre')).to_have_text("slow")
    titles = ["result", "check", *["read", "worktree", "edit"] * 3, "ask"]
    expect(page.locator(".run-step .run-link")).to_have_text(titles)
    expect(page.locator(".run-step").last).to_contain_text("Is that <b>all</b>?")
    screenshot(page, "steps-diff")
    axe(page)
    button(page, "yes").click()
    shows(page, "done")
    page.reload()
    expect(page.locator(".run-step .run-link")).to_have_text(titles)


def test_a_large_map_shows_its_failures_and_is_searched(page, server, cli):
    Path("many.py").write_text(MANY)
    watched(page, server, cli, "many.py").communicate()
    items = page.locator(".run-step[data-item] > :first-child")
    expect(row(page, "halve")).to_contain_text("299 done · 1 failed")
    expect(items).to_have_text(["250"])
    button(page, "Unfold halve").click()
    expect(items.first).to_have_text("0")
    assert items.count() < 50, "only the rows in view are drawn"
    page.get_by_label("Filter steps").fill("299")
    expect(items).to_have_text(["299"])
    page.get_by_label("Filter steps").fill("")
    button(page, "Only failed").click()
    expect(items).to_have_text(["250"])


def test_a_called_workflow_has_its_steps_in_the_dock(page, server, cli, axe, screenshot):
    Path("many.py").write_text(MANY.replace("300", "2"))
    Path("both.yaml").write_text("steps:\n  first: {text: hi}\n  then: {workflow: many.py}\n")
    watched(page, server, cli, "both.yaml").communicate()
    shows(page, "done", first="success")
    expect(row(page, "divide [1]")).to_contain_text("many.py:6")
    page.get_by_role("tab", name="Timeline").click()
    button(page, "divide [1]").click()
    expect(page.get_by_role("complementary", name="Step")).to_contain_text("-0.004")
    screenshot(page, "steps-dock")
    axe(page)
