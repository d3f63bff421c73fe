"""The graphs that read a session or a skill."""

import pytest

import threadle
from tests.context.test_real_clis import by_hand
from tests.examples.bundled import ENTRIES, WITH_CONTEXT, document
from threadle.sdk.calls import agent_calls


def test_they_run_on_claude_code(cli, real_cli, mock_model):
    project = real_cli("claude-code").project
    by_hand(project, "The codeword is heliotrope")
    cli("skill", "--install", "--dir", project)
    for name, expected in WITH_CONTEXT.items():
        mock_model.requests.clear()
        session = {"session": "last"} if "a session" in ENTRIES[name].needs else {}
        params = {each["name"]: "marigold" for each in document(name).get("params", [])}
        result = threadle.run(name, directory=project, approve_all=True, params=params, **session)
        assert (len(mock_model.requests), sorted(result.outputs)) == expected
        asked = "".join([*mock_model.prompts, *result.outputs.values()])
        assert ("heliotrope" in asked, "marigold" in asked) == (bool(session), bool(params)), name
        assert {call.access for call in agent_calls(threadle.App(), result.job_id)} <= {"read"}


@pytest.mark.parametrize("name", WITH_CONTEXT)
def test_a_dry_run_needs_no_agent_and_no_session(cli, name):
    ran = cli("run", name, "--dry-run", "--approve-all", "--json")
    assert ran.code == 0, ran.err
    assert sorted(ran.json["outputs"]) == WITH_CONTEXT[name][1]


def test_without_a_session_the_refusal_names_the_flag(run):
    with pytest.raises(threadle.Refused, match="--session PROVIDER:ID or --session last"):
        run("handover-brief", approve_all=True)


@pytest.mark.parametrize(
    ("verdict", "arm"), [("Verdict: pass", "works"), ("**Verdict:** fail.", "flawed")]
)
def test_the_judge_reads_the_skills_verdict(cli, run, scripted, verdict, arm):
    cli("skill", "--install")
    scripted.script = lambda request, emit: f"It may pass or fail.\n{verdict}"
    assert list(run("skill-invoke-judge").outputs) == [arm]
