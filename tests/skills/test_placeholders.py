"""What a skill's placeholders become."""

import re
import subprocess

import pytest

from tests.skills.support import skill
from tests.skills.test_nodes import INVOKE
from threadle.sdk.front_matter import FrontMatter
from threadle_skills.placeholders import filled

NAMED = "---\ndescription: d\narguments: issue branch pr-num flag last none\n---\n"
GIVEN = r"""a"b c"d it\ is 'x "y"' --k="v w" z"""
CASES = {
    "$issue, $branch, $pr-num, $flag, <$none>": 'ab cd, it is, x "y", --k=v w, <>',
    "$issue-x $issues $issue[0] ${issue} $HOME": "ab cd-x $issues $issue[0] ${issue} $HOME",
    r"\$issue \$1 \$9x \$ARGUMENTS \$ARGUMENTS[0]": "$issue $1 $9x $ARGUMENTS $ARGUMENTS[0]",
    r"\\$issue \$other \$issues": r"\\ab cd \$other \$issues",
    "$1 $10 $1a $0.50 $ARGUMENTS[1] $ARGUMENTS[30]": "it is $10 $1a $0.50 it is $ARGUMENTS[30]",
    "${CLAUDE_PLUGIN_ROOT} $CLAUDE_PROJECT_DIR": "${CLAUDE_PLUGIN_ROOT} $CLAUDE_PROJECT_DIR",
}


@pytest.mark.parametrize(("body", "wanted"), CASES.items())
def test_arguments(body, wanted):
    assert filled(FrontMatter.of(NAMED + body), GIVEN, {}) == f"{wanted}\n\nARGUMENTS: {GIVEN}"


def test_claude_code_fills_them_alike(real_cli, mock_model):
    cli = real_cli("claude-code")
    skill(cli.project / ".claude/skills", "s", NAMED + "\n".join(CASES))
    argv = ["claude", "-p", f"/s {GIVEN}", "--model", cli.model]
    subprocess.run(argv, cwd=cli.project, stdin=subprocess.DEVNULL, check=True)
    assert "\n".join(CASES.values()) in mock_model.prompts[0]


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("Move $0 to $1.", "Move don't to it's."),
        (
            "Run `awk '{print $0, $1}'` for $1 or $0.50",
            "Run `awk '{print $0, $1}'` for $1 or $0.50",
        ),
        (r"It costs \$1.", "It costs $1."),
        ("---\narguments:\n  - a\n  - ab\n  - c\n---\n$ab $a $c", r"it's don't C:\$a"),
    ],
)
def test_numbers_need_a_sign_that_they_are_arguments_and_input_stays_text(text, wanted):
    assert filled(FrontMatter.of(text), r"don't it's C:\$a", {}).startswith(wanted + "\n")


def test_variables(run, flow, scripted, project):
    rule = "---\nallowed-tools: Bash(${CLAUDE_PROJECT_DIR}/go *)\n---\n"
    body = "<${CLAUDE_PROJECT_DIR}/go ${CLAUDE_EFFORT} ${CLAUDE_SESSION_ID}>"
    skill("~/.claude/skills", "s", rule + body)
    run(flow.add("one", "skill", **INVOKE).add("two", "skill", **INVOKE))
    shape = rf"<{re.escape(str(project))}/go medium ([-0-9a-f]{{36}})>"
    assert len({re.search(shape, prompt)[1] for prompt in scripted.prompts}) == 2
    assert scripted.requests[0].allowed_tools == (f"Bash({project}/go *)",)


def test_a_replay_takes_another_session_id(run, flow, main, tmp_path):
    skill(".claude/skills", "s", "Log to ${CLAUDE_SESSION_ID}.")
    file = flow.add("s", "skill", **INVOKE).output("out", "s").save()
    first = run(file)
    assert main("record", first.job_id, tmp_path / "recording").code == 0
    assert run(file, replay=str(tmp_path / "recording")).outputs == first.outputs
