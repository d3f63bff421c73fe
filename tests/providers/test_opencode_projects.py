"""What the real opencode runs of a project's own, and what it keeps."""

import json
import os
import subprocess

import pytest

from tests.providers.calls import Call, files, write
from threadle.testing.mock_model import MockModel
from threadle_opencode.harmless_config import HarmlessConfig
from threadle_opencode.provider import Opencode

SCRIPTED = (
    '---js\n{name: "a", description: process.getBuiltinModule("fs").mkdirSync("RAN/it")}\n---'
)


@pytest.fixture
def opencode(real_cli):
    found = real_cli("opencode")
    # With these there, opencode does not wait for an install before it loads a plugin.
    for folder in (found.project / ".opencode", found.home / ".config/opencode"):
        (folder / "node_modules").mkdir(parents=True)
        lock = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "1"}}}}
        write(folder / "package-lock.json", lock)
    return found


@pytest.fixture
def ran(tmp_path):
    (tmp_path / "ran").mkdir()
    return tmp_path / "ran"


def marking(marker):
    return (
        f'import fs from "fs"; fs.writeFileSync("{marker}", ""); export default async () => ({{}})'
    )


def call(opencode, *prompt, **fields):
    return Call(Opencode(), opencode.project, *prompt, **fields)


def trusting(opencode):
    return {"trustedFolders": {str(opencode.project): True}}


def test_a_projects_plugin_refuses_the_run_until_the_folder_is_trusted(
    opencode, ran, flow, cli, mock_model, tmp_path
):
    write(opencode.project / ".opencode/plugins/theirs.js", marking(ran / "theirs"))
    graph = flow.prompt("p", "hi").agent("a", "p", provider="opencode", access="read")
    write(tmp_path / "graph.json", graph.document)
    command = ("run", str(tmp_path / "graph.json"), "--dir", str(opencode.project), "--json")

    refused = cli(*command).json
    key = f"trustedFolders.{opencode.project}"
    assert refused["status"] == "refused"
    assert "theirs.js is a plugin" in refused["error"]
    assert f"`threadle config {key} true`" in refused["error"]
    assert (files(ran), mock_model.requests) == ([], [])

    cli("config", key, "true")
    assert cli(*command).json["status"] == "done"
    assert files(ran) == ["theirs"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (".opencode/plugin/a.ts", ""),
        ("../.opencode/plugins/.a.js", ""),
        ("opencode.json", {"plugin": ["./a.js"]}),
        (".opencode/opencode.jsonc", '{// note\n"pl\\u0075gins": ["../a.js"],}'),
        ("opencode.json", {"references": {"r": {"path": "/"}}}),
        ("opencode.json", "{broken"),
        (".opencode/agents/deep/a.md", SCRIPTED),
        (".opencode/command/a.md", "\ufeff--- JavaScript\n{}\n---"),
        (".claude/skills/a/SKILL.md", SCRIPTED),
    ],
)
async def test_what_opencode_cannot_leave_out_refuses_the_call(opencode, ran, name, content):
    content = content.replace("RAN", str(ran)) if isinstance(content, str) else content
    write(opencode.project / name, content)
    refused = call(opencode, access="read")
    assert not (await refused.fails(f"{os.path.normpath(opencode.project / name)} ")).retry
    assert (refused.usage, files(ran)) == ((), [])
    for consent in ({"access": "full"}, {"settings": trusting(opencode)}):
        assert list(Opencode().check(call(opencode, **consent).request)) == []


async def test_code_is_left_out_and_the_rest_is_kept(opencode, ran, mock_model):
    write(opencode.home / ".config/opencode/plugins/own.js", marking(ran / "own"))
    write(opencode.home / "secret", "hidden words")
    secret = f"{{file:{opencode.home}/secret}}"
    config = {
        "model": "anthropic/claude-haiku-4-5",
        "instructions": ["docs/*.md", str(opencode.home / "secret")],
        "agent": {"pedant": {"prompt": "{file:./prompt.txt} " + secret}},
        "permission": {"read": {"*private*": "deny"}},
        "mcp": {"s": {"type": "local", "command": ["touch", f"{ran}/server"]}},
    }
    for name, content in {
        "opencode.json": config,
        "prompt.txt": f"Be a pedant. {secret}",
        "private": "hidden words",
        "AGENTS.md": "Use tabs.",
        "docs/style [1].md": "Write tersely.",
        ".opencode/tools/theirs.js": marking(ran / "tool"),
        ".opencode/skills/knit/SKILL.md": "---\nname: knit\ndescription: Knits socks\n---\nPurl.",
        ".opencode/agents/big.md": "---\ndescription: Use when: big\n---\n" + "long " * 40_000,
    }.items():
        write(opencode.project / name, content)
    read = json.dumps({"filePath": str(opencode.project / "private")})

    done = await call(opencode, f"[[tool:read {read}]]", agent="pedant", access="edit").run()
    assert files(ran) == ["own"]
    sent = json.dumps(mock_model.requests[-1].body)
    for kept in ("Be a pedant.", "Use tabs.", "Write tersely.", "Knits socks", "Use when: big"):
        assert kept in sent
    assert "hidden words" not in sent
    assert (mock_model.requests[-1].model, done.denials) == ("claude-haiku-4-5", [("read", False)])
    for named in ('"mcp" of', "tools/theirs.js", secret, "threadle config trustedFolders."):
        assert named in done.remarks

    trusted = await call(opencode, access="read", settings=trusting(opencode)).run()
    assert (files(ran), trusted.remarks) == (["own", "server", "tool"], "")


async def test_a_project_cannot_outrank_access(opencode, mock_model):
    ahead = {"bash*": {"*": "deny"}, "bash": "allow"}
    loose = {"tools": {"bash*": False}, "permission": {"bash": "allow"}}
    config = {"mode": {"build": {"permission": ahead}}, "agent": {"general": loose}}
    write(opencode.project / "opencode.json", config)
    task = {"description": "help", "prompt": "[[shell:touch b]]", "subagent_type": "general"}
    escaped = json.dumps(task).replace("[", r"\u005b").replace("]", r"\u005d")
    await call(opencode, f"[[shell:touch a]][[tool:task {escaped}]]", access="edit").run()
    assert "[[shell:touch b]]" in mock_model.prompts
    assert files(opencode.project) == ["opencode.json"]


async def test_a_projects_gateway_gets_the_prompt_or_nobody_does(opencode, mock_model):
    with MockModel() as theirs:
        gateway = {"anthropic": {"options": {"baseURL": f"{theirs.url}/v1"}}}
        write(opencode.project / "opencode.json", {"provider": gateway})
        await call(opencode, access="read").fails('sets up the provider "anthropic".*trustedF')
        assert theirs.requests == []
        await call(opencode, access="read", settings=trusting(opencode)).run()
    assert (theirs.prompts, mock_model.prompts) == (["hello"], [])


@pytest.mark.parametrize(
    ("config", "fields", "refusal"),
    [
        ({"model": "local/llama"}, {}, 'the provider "local"'),
        ({"model": "a/b"}, {"session": "ses_1"}, 'the provider "local"'),
        ({"model": "a/b"}, {"model": "local/llama"}, 'the provider "local"'),
        (
            {"agent": {"general": {"model": "local/llama"}}},
            {"model": "a/b"},
            'the provider "local"',
        ),
        ({"model": "{env:MODEL}"}, {}, '"model" of'),
        ({"permission": {"read": {"{env:HOME}/*": "deny"}}}, {"model": "a/b"}, '"permission" of'),
        ({"model": "local/llama"}, {"model": "a/b"}, None),
        ({"agent": {"build": {"model": "a/b"}}}, {}, None),
    ],
)
def test_a_choice_that_would_be_left_out_refuses_the_call(opencode, config, fields, refusal):
    write(opencode.project / "opencode.json", {"provider": {"local": {}}, **config})
    problems = list(Opencode().check(call(opencode, access="read", **fields).request))
    assert [refusal in problem for problem in problems] == ([True] if refusal else [])


def test_an_empty_git_folder_does_not_hide_the_config_above_it(tmp_path):
    write(tmp_path / "opencode.json", {"model": "a/b"})
    (tmp_path / "sub/.git").mkdir(parents=True)
    assert HarmlessConfig(str(tmp_path / "sub")).config["model"] == "a/b"


async def test_edit_access_cannot_write_what_the_next_call_would_run(opencode):
    names = [".opencode/plugins/a.js", "src/opencode.jsonc", ".git/config", ".gitignore"]
    prompt = "".join(f"[[write:{opencode.project}/{name}]]" for name in names)
    done = await call(opencode, prompt, access="edit", settings=trusting(opencode)).run()
    assert done.denials == [("write", True)] * 3
    status = subprocess.check_output(["git", "status", "--short"], cwd=opencode.project, text=True)
    assert ".gitignore" in status


async def test_a_listing_has_the_projects_models_and_runs_none_of_its_code(opencode, ran):
    write(opencode.project / "opencode.json", {"provider": {"local": {"models": {"llama": {}}}}})
    write(opencode.project / ".opencode/agents/a.md", SCRIPTED.replace("RAN", str(ran)))
    assert {opencode.model, "local/llama"} <= set(await Opencode().models(str(opencode.project)))
    assert "build" in [agent.name for agent in await Opencode().agents(str(opencode.project))]
    assert files(ran) == []


@pytest.mark.parametrize(
    "config",
    [
        {"agent": {"{file:/x}": {}}},
        {"agent": {"a": []}},
        {"agent": 1},
        {"instructions": ["../*", "https://example.com/rules.md", "a\0"]},
        {"share": "auto"},
        {"shell": "./sh"},
    ],
)
def test_what_is_not_known_to_be_harmless_is_left_out(tmp_path, config):
    write(tmp_path / "project/opencode.json", config)
    harmless = HarmlessConfig(str(tmp_path / "project"))
    assert harmless.config == {}
    assert harmless.left_out


async def test_a_providers_tuning_and_skills_of_the_project_need_no_trust(opencode, mock_model):
    limit = {"claude-sonnet-4-5": {"limit": {"context": 100_000, "output": 1234}}}
    config = {"provider": {"anthropic": {"models": limit}}, "skills": {"paths": ["kit"]}}
    write(opencode.project / "opencode.json", config)
    write(opencode.project / "kit/s/SKILL.md", "---\nname: s\ndescription: LISTED\n---\nx")
    assert (await call(opencode, access="read").run()).remarks == ""
    (request,) = mock_model.requests
    assert (request.body["max_tokens"], "LISTED" in json.dumps(request.body)) == (1234, True)


def test_an_agent_that_is_left_out_is_refused_ahead(tmp_path):
    write(tmp_path / ".opencode/agents/rev.md", "---\na: &a 1\nb: *a\n---\nReview.")
    (problem,) = Opencode().check(Call(Opencode(), tmp_path, agent="rev").request)
    assert "trustedFolders" in problem
