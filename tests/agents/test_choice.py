"""Which provider, model and access an agent node gets. The providers are real; none is called."""

import json
import os

import pytest

from tests.graphs import Flow
from threadle import App, Refused, RunOptions, UsageError
from threadle.actions.running import plan_for
from threadle.actions.targets import find_target

PROGRAMS = {"claude-code": "claude", "opencode": "opencode", "codex": "codex"}
PROGRAMS["cursor"] = "cursor-agent"
WIDTH = ["read", "ask", "edit", "full"]


@pytest.fixture
def choose(threadle_home, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.defpath}")
    monkeypatch.setattr(os, "geteuid", lambda: 1000)  # Root is refused full access.

    def choose(*agents, installed=tuple(PROGRAMS), settings=None, **options):
        for provider in installed:
            (tmp_path / PROGRAMS[provider]).touch(0o755)
        threadle_home.mkdir(exist_ok=True)
        (threadle_home / "settings.json").write_text(json.dumps(settings or {}))
        flow = Flow().prompt("p", "x")
        for number, data in enumerate(agents):
            flow.agent(f"a{number}", "p", **data)
        app = App()
        plan = plan_for(app, find_target(app, flow.document), RunOptions(**options), bool)
        if plan.problems:
            raise Refused(*plan.problems)
        choices = [node.agent for node in plan.nodes if node.agent]
        return choices if len(agents) > 1 else choices[0]

    return choose


def test_auto_is_the_preferred_provider_else_the_first_installed(choose):
    assert choose({}, installed=["codex"]).provider == "codex"
    assert choose({}).provider == "claude-code"
    assert choose({}, settings={"preferredProvider": "cursor"}).provider == "cursor"
    assert (
        choose({}, settings={"preferredProvider": "cursor"}, provider="codex").provider == "codex"
    )


@pytest.mark.parametrize(
    ("agent", "arguments", "message"),
    [
        ({}, {"installed": []}, r'node "a0": no agent CLI is installed.*--dry-run'),
        ({"provider": "codex"}, {"installed": ["cursor"]}, 'node "a0": `codex` is not on PATH'),
        ({"provider": "grok"}, {}, 'node "a0": unknown provider "grok"'),
        ({"provider": "codex", "model": ""}, {}, 'node "a0": no model is set.*--model'),
        ({"model": None}, {}, "no model is set"),
        ({"model": None}, {"provider": "codex"}, "no model is set"),
        ({}, {"settings": {"preferredProvider": "codx"}}, 'preferredProvider.*mean "codex"'),
        ({"allowedTools": ["Bash(ls"]}, {}, r'node "a0": .*"Bash\(ls" is not a tool rule'),
    ],
)
def test_refusals(choose, agent, arguments, message):
    with pytest.raises(Refused, match=message):
        choose(agent, **arguments)


def test_an_unknown_provider_flag_is_a_usage_error(choose):
    with pytest.raises(UsageError, match='no provider "claude" — did you mean "claude-code"'):
        choose({}, provider="claude")


@pytest.mark.parametrize(
    ("model", "options", "expected"),
    [
        ("own", {}, "own"),
        ("default", {}, None),
        (None, {}, "set"),
        ("own", {"model": "flag"}, "flag"),
        ("own", {"model": "default"}, None),
        ("own", {"provider": "codex"}, "own"),
        ("own", {"provider": "claude-code"}, None),
        ("own", {"provider": "cursor"}, "cursors"),
        ("own", {"provider": "cursor", "model": "flag"}, "flag"),
    ],
)
def test_the_model(choose, model, options, expected):
    settings = {"models": {"codex": "set", "cursor": "cursors"}}
    agent = {"provider": "codex", "model": model}
    assert choose(agent, settings=settings, **options).model == expected


def test_with_several_providers_the_model_flag_only_fills_gaps(choose):
    agents = [{"provider": "codex", "model": "own"}, {"provider": "cursor", "model": None}]
    assert [choice.model for choice in choose(*agents, model="flag")] == ["own", "flag"]


@pytest.mark.parametrize(
    ("agent", "access"),
    [
        ({"provider": "claude-code"}, "ask"),
        ({"provider": "claude-code", "permissionMode": ""}, "ask"),
        ({"provider": "claude-code", "permissionMode": "plan"}, "read"),
        ({"provider": "claude-code", "permissionMode": "acceptEdits"}, "edit"),
        ({"provider": "claude-code", "permissionMode": "bypassPermissions"}, "full"),
        ({"provider": "claude-code", "permissionMode": "acceptEdits", "access": "read"}, "read"),
        ({"provider": "claude-code", "sandbox": "danger-full-access"}, "ask"),
        ({"provider": "codex"}, "ask"),
        ({"provider": "codex", "sandbox": "workspace-write", "permissionMode": "plan"}, "edit"),
        ({"provider": "codex", "sandbox": "read-only"}, "read"),
        ({"provider": "codex", "sandbox": "workspace-write"}, "edit"),
        ({"provider": "codex", "permissionMode": "bypassPermissions"}, "ask"),
        ({"provider": "cursor", "name": "ask"}, "read"),
        ({"provider": "cursor", "name": "plan", "access": "full"}, "read"),
        ({"provider": "cursor", "name": "agent"}, "edit"),
        ({"provider": "opencode", "name": "plan"}, "read"),
        ({"provider": "opencode", "name": "build", "permissionMode": "plan"}, "read"),
        ({"provider": "auto"}, "ask"),
        ({"provider": "auto", "name": "ask"}, "read"),
        ({"provider": "auto", "access": "edit"}, "edit"),
        ({"provider": "auto", "permissionMode": "acceptEdits", "sandbox": "read-only"}, "read"),
    ],
)
def test_access_and_that_moving_never_widens_it(choose, agent, access):
    assert choose(agent).effective_access == access
    for provider in PROGRAMS:
        moved = choose(agent, provider=provider)
        assert moved.provider == provider
        assert WIDTH.index(moved.effective_access) <= WIDTH.index(access)


def test_a_node_of_an_unknown_provider_can_be_moved(choose):
    moved = choose({"provider": "grok", "name": "grok", "model": "grok-4"}, provider="opencode")
    assert (moved.name, moved.model, moved.effective_access) == (None, None, "ask")


def test_the_time_limit_is_the_nodes_else_the_settings(choose):
    choices = choose({"timeoutMs": 1500}, {}, settings={"agentTimeoutMs": 9000})
    assert [choice.timeout_s for choice in choices] == [1.5, 9]
