"""The gate at which the user decides whether a command runs again."""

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
