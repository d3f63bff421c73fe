"""An agent's permissions and questions, and a message to it."""

import json

import pytest
from playwright.sync_api import expect

from tests.canvas.watching import button, card, shows
from tests.providers.calls import files
from tests.providers.test_two_way import QUESTION_TOOLS


@pytest.fixture
def claude(real_cli):
    return real_cli("claude-code")


def test_allowing_denying_answering_and_steering(
    claude, mock_model, page, server, flow, project, axe, screenshot
):
    tool, arguments = QUESTION_TOOLS["claude-code"]
    prompt = "[[shell:touch first]] [[write:a.txt]] [[write:b.txt]] [[shell:touch second]] "
    flow.prompt("p", f"{prompt} [[tool:{tool} {json.dumps(arguments)} ]]")
    flow.agent("a", "p", provider="claude-code", model=claude.model).output("out", "a")
    page.goto(f"/run/{server.start(flow, ask=True)}")
    request = page.get_by_role("region", name="Request", exact=True)
    expect(request).to_have_text("Bash: touch first")
    button(page, "Allow once").click()
    expect(page.get_by_role("region", name="the edit")).to_have_text("+written by the mock model")
    axe(page)
    screenshot(page, "permission")
    button(page, "Allow for this job").click()
    expect(request).to_have_text("Bash: touch second")
    page.get_by_label("Reason for a denial").fill("one is enough")
    button(page, "Deny").click()
    expect(button(page, "Blue")).to_be_visible()
    box = card(page, "a").get_by_label("Message to a")
    box.fill("be brief")
    box.press("Enter")
    expect(box).to_have_value("")
    page.get_by_role("textbox", name="Answer").fill("Mauve")
    button(page, "Answer").click()
    shows(page, "done")
    assert files(project) == ["a.txt", "b.txt", "first", "flow.json"]
    last = json.dumps(mock_model.requests[-1].body)
    assert [text in last for text in ("one is enough", "Mauve", "be brief")] == [True] * 3
