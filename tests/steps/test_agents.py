from pathlib import Path

import pytest

from threadle import Refused


def test_the_defaults_and_the_keys(run, steps, scripted):
    path = steps(
        """
        plan: {agent: Plan}
        work:
          agent: Do {{ plan }} in ${HOME} for ${{ github.sha }}
          provider: scripted
          model: "{{ params.model }}"
          access: edit
          tools: ["Bash(pytest:*)"]
          timeout: 90s
        """,
        "params: {model: small}",
    )
    assert run(path).error is None
    plan, work = scripted.requests
    assert (plan.prompt, plan.model, plan.access, plan.allowed_tools) == ("Plan", None, "read", ())
    assert work.prompt == "Do <Plan> in ${HOME} for ${{ github.sha }}"
    assert (work.model, work.access, work.timeout_s) == ("small", "edit", 90)
    assert (work.allowed_tools, work.session) == (("Bash(pytest:*)",), None)


def test_a_prompt_from_a_file_is_a_template(run, steps, scripted, tmp_path):
    (tmp_path / "p.md").write_text("Review {{ a }}")
    run(steps("a: {text: this}\nb: {agent: {file: p.md}}"))
    assert scripted.prompts == ["Review this"]


def test_a_node_that_is_no_step_may_have_a_prompt(run, flow, scripted):
    flow.agent("a", prompt="Say {{param:x}} {{ y }}").agent("b", "a", prompt="Sum up")
    assert run(flow, params={"x": "hi"}).error is None
    assert scripted.prompts == ["Say hi {{ y }}", "Sum up\n\n---\n\n<Say hi {{ y }}>"]


@pytest.mark.parametrize(
    ("step", "why"),
    [
        ("{agent: ' '}", "it is empty"),
        ("{agent: Go, access: '{{ a }}'}", "access"),
        ("{agent: Go, tools: ['{{ a }}']}", "Write it out"),
        ("{agent: Go, session: c}", '"c"'),
        ("{uses: agent-def, with: {ref: {provider: auto}, model: default}}", "nothing to work on"),
    ],
)
def test_refused(run, steps, step, why):
    with pytest.raises(Refused, match=why):
        run(steps(f"a: {{text: edit}}\nb: {step}"))


def test_a_prompt_that_comes_out_empty_fails_for_free(run, steps, scripted):
    result = run(steps("a: {run: 'true'}\nb: {agent: '{{ a | trim }}'}"))
    assert ("its prompt is empty" in result.error, scripted.requests) == (True, [])


def test_sessions(run, steps, scripted):
    path = steps(
        """
        plan: {agent: plan}
        fresh: {agent: fresh}
        more: {agent: more, session: plan}
        rounds:
          repeat: 2
          until: round == 2
          steps:
            own: {agent: "own {{ round }}", session: own}
        each:
          for: '["x", "y"]'
          parallel: 2
          steps:
            forked: {agent: "{{ item }}", session: plan}
        """
    )
    assert run(path).error is None
    assert {each.prompt: (each.session, each.fork) for each in scripted.requests} == {
        **dict.fromkeys(("plan", "fresh", "own 1"), (None, False)),
        "more": ("session-1", False),
        "own 2": ("session-4", False),
        **dict.fromkeys("xy", ("session-1", True)),
    }


def test_agents_are_given_the_scratch_folder_if_the_workflow_names_it(run, steps, scripted):
    run(steps("a: {agent: Go}"))
    run(steps("a: {agent: Go}\nb: {run: 'touch {{ job.scratch }}/x'}"))
    without, given = (request.scratch for request in scripted.requests)
    assert (without, Path(given, "x").exists()) == (None, True)


@pytest.mark.parametrize("provider", ["claude-code", "codex"])
def test_a_real_conversation_goes_on_in_a_worktree(cli, real_cli, mock_model, steps, provider):
    project = real_cli(provider).project
    path = steps(
        """
        plan: {agent: Plan the zebra}
        work:
          agent: "[[write:new.txt]] [[write:{{ job.scratch }}/notes.txt]]"
          session: plan
          access: edit
          isolation: worktree
        look: {run: "ls new.txt {{ job.scratch }}/notes.txt"}
        """
    )
    ran = cli("run", path, "--dir", project)
    assert ran.code == 0, ran.err
    assert "Plan the zebra" in str(mock_model.requests[-1].body)
    assert not (project / "new.txt").exists()
