"""A skill that is invoked reaches the model, with its files, on each real CLI."""

import json

import pytest

import threadle
from tests.skills.support import skill, write
from threadle.agents.tool_rules import ToolRule
from threadle.testing.mock_model import Reply
from threadle_cursor.permissions import write_config


@pytest.mark.parametrize(
    ("provider", "access"),
    [
        ("claude-code", None),
        ("claude-code", "read"),
        ("opencode", None),
        ("opencode", "edit"),
        ("codex", None),
    ],
)
def test_a_skill_that_the_cli_does_not_know(
    provider, access, real_cli, mock_model, flow, threadle_home
):
    cli = real_cli(provider)
    # Its name is a command of Claude Code's, and another skill has it in a folder that CLIs read.
    text = "---\ndisable-model-invocation: true\n---\nGreet $ARGUMENTS as notes.md says."
    notes = write(
        skill(threadle_home / "skills/custom", "context", text).with_name("notes.md"), "AHOY"
    )
    for shelf in (".claude/skills", ".agents/skills"):
        skill(cli.home / shelf, "context", "---\nname: context\ndescription: x\n---\nIMPOSTOR")
    secret, planted = write(threadle_home / "secret.md", "SECRET"), notes.with_name("planted.md")
    calls = {
        "claude-code": [("Read", {"file_path": str(path)}) for path in (notes, secret)],
        "opencode": [("read", {"filePath": str(path)}) for path in (notes, secret)],
        "codex": [("exec_command", {"cmd": f"cat {notes}"})],
    }[provider]

    def model(request):
        done = len(request.tool_results)
        return Reply(tool=calls[done]) if done < len(calls) else "\n".join(request.tool_results)

    mock_model.script = model
    flow.prompt("p", "/the crew").add(
        "s", "skill", "p", name="context", mode="invoke", provider=provider, model=cli.model
    )
    flow.node("s")["data"]["access"] = access
    result = threadle.run(flow.output("out", "s").document, directory=cli.project)
    assert "Greet /the crew as notes.md says." in mock_model.prompts[0]
    assert str(notes.parent) in mock_model.prompts[0]
    assert "IMPOSTOR" not in json.dumps(mock_model.requests[0].body)
    assert "AHOY" in result.outputs["out"]
    assert "SECRET" not in result.outputs["out"]
    assert result.spend.usd > 0

    if (provider, access) == ("opencode", "edit"):
        # There, the rule that opens a folder would open it to edits too.
        calls[:] = [("write", {"filePath": str(planted), "content": "x"})]
        result = threadle.run(flow.document, directory=cli.project, check=False)
        assert "denied an edit" in result.error
        assert not planted.exists()


def test_cursor_gets_the_folder_in_its_own_syntax(tmp_path):
    write_config(tmp_path, None, [ToolRule.parse("Read(//skills/pdf/**)")])
    granted = json.loads((tmp_path / "cli-config.json").read_text())["permissions"]["allow"]
    assert "Read(/skills/pdf/**)" in granted
