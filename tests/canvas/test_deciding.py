"""The gates at which the user answers a question."""

from playwright.sync_api import expect


def test_a_command_is_kept_or_run_again(page, server, flow, project, axe, screenshot):
    deploys = project.parent / "deploys"
    flow.add("deploy", "command", argv=["sh", "-c", f"echo x >>{deploys}"], label="Deploy")
    job = server.start(flow.add("gate", "approval", "deploy").output("o", "gate"))
    page.goto(f"/run/{job}")
    expect(page.get_by_role("button", name="Approve")).to_be_enabled()
    (project / "a.txt").write_text("edited")
    page.get_by_role("button", name="Approve").click()
    question = page.get_by_role("region", name="Gate Deploy")
    expect(question).to_contain_text("Deploy passed, but the project's files have changed")
    expect(question).to_contain_text("only once, such as a deploy")
    axe(page)
    screenshot(page, "decision")
    page.get_by_role("button", name="Keep its result").click()
    server.outputs(job)
    assert deploys.read_text() == "x\n"


def test_questions_are_answered(page, server, flow, axe, screenshot):
    flow.add("size", "ask", question="Which **size**?", choices=["small", "large"])
    flow.add("why", "ask", "size", question="Why?")
    flow.add("ok", "approval", "size", "why", question="Is that all?")
    job = server.start(flow.output("o", "ok"))
    page.goto(f"/run/{job}")
    expect(page.get_by_role("region", name="Question", exact=True)).to_have_text("Which size?")
    axe(page)
    page.get_by_role("button", name="large").click()
    expect(page.get_by_role("button", name="Answer", exact=True)).to_be_disabled()
    page.get_by_role("textbox", name="Answer").fill("It fits")
    axe(page)
    screenshot(page, "question")
    page.get_by_role("textbox", name="Answer").press("Enter")
    expect(page.get_by_role("region", name="Gate approval")).to_contain_text("Is that all?")
    page.get_by_role("button", name="Approve").click()
    assert server.outputs(job) == {"o": "large\n\nIt fits"}
