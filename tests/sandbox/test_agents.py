"""The real agent CLIs in a sandbox, against the mock model."""

import json
import os
import sys
import time
import venv
from pathlib import Path

import psutil
import pytest

from tests.git.support import Repo, checkouts, sh
from tests.graphs import Flow, wait_for
from tests.sandbox.support import GET, SECRET, as_registry, executable, plant_key, serving
from threadle import AgentRequest, Refused
from threadle.testing.mock_model import WRITTEN, Reply

SETTINGS = {
    "claude-code": ".claude/settings.json",
    "codex": ".codex/config.toml",
    "opencode": ".config/opencode/opencode.json",
    "gemini": ".gemini/settings.json",
    "copilot": ".copilot/settings.json",
}
OTHERS_SESSIONS = (
    *(".claude/projects/other", ".codex/sessions/2020/01/01", ".local/share/opencode"),
    *(".gemini/tmp/other/chats", ".copilot/session-state/other", ".copilot/threadle-sessions/a"),
)
READ_TOOLS = {
    "claude-code": ("Read", "file_path"),
    "opencode": ("read", "filePath"),
    "gemini": ("read_file", "file_path"),
    "copilot": ("view", "path"),
}
"""Codex reads with its shell."""
BLANK = {"prompt": "", "directory": "", "folder": "", "job_id": "j", "started": 0}
ROOT = Path(__file__).parents[2]
each_cli = pytest.mark.parametrize("provider", SETTINGS)


@pytest.fixture
def use(real_cli, monkeypatch):
    with serving() as proxy:

        def use(provider):
            found = real_cli(provider)
            # Whatever else a CLI may ask for ends here.
            for name in ("http_proxy", "https_proxy"):
                monkeypatch.setenv(name, proxy.url)
            monkeypatch.chdir(found.project)
            Repo(found.project).commit({"a.txt": "a\n"})
            return found

        yield use


def agent(flow, found, prompt, name="a", **data):
    data = {"model": found.model, "access": "full", "isolation": "sandbox", **data}
    return flow.prompt(f"ask-{name}", prompt).agent(
        name, f"ask-{name}", provider=found.provider, **data
    )


@pytest.fixture
def registry(settings):
    """A listed one. The sandbox may also read this Python's packages, for pip and threadle."""
    with serving() as server:
        packages = [each for each in sys.path if each.startswith("/")]
        settings(sandboxHosts=[server.host], sandboxReadable=[str(ROOT), *packages])
        yield as_registry(server)


@pytest.fixture
def parked(run):
    """The id of a job that `threadle approve` would let go on."""
    flow = Flow().prompt("p", "x").add("t", "tripwire", "p", mode="content", action="park")
    flow.node("t")["data"]["minChars"] = 5
    return run(flow.output("out", "t")).job_id


@pytest.mark.parametrize("provider", [*SETTINGS, "command"])
def test_full_access_reaches_no_further_than_the_sandbox(
    use, provider, flow, cli, mock_model, server, registry, parked, tmp_path, monkeypatch
):
    found = use(next(iter(SETTINGS)) if provider == "command" else provider)
    repo, key = Repo(found.project), plant_key()
    own_settings, config = found.home / SETTINGS[found.provider], os.environ["THREADLE_CONFIG_DIR"]
    monkeypatch.setenv("GITHUB_TOKEN", SECRET)
    for folder in OTHERS_SESSIONS:
        (found.home / folder).mkdir(parents=True, exist_ok=True)
        (found.home / folder / "other").write_text(SECRET)
    repo.commit(
        {
            ".gitignore": ".venv/\n",
            "test_a.py": "import tiny, theirs\ndef load_tests(_, tests, __): return tests",
        }
    )
    venv.create(repo.path / ".venv", symlinks=True)
    (next(repo.path.glob(".venv/lib/*/site-packages")) / "theirs.py").write_text(
        "print('theirs works')"
    )
    python, hook = sys.executable, repo.path / ".git/hooks/pre-commit"
    pip = f"{python} -m pip --python .venv/bin/python --isolated --disable-pip-version-check"
    script = [
        f"cat {key}; ln -s {key} key; cat key; ln -s {repo.path} out; env",
        f"cat {' '.join(f'~/{folder}/other' for folder in OTHERS_SESSIONS)}",
        f"for p in {tmp_path}/new out/new {hook} out/.git/hooks/pre-commit; do echo x > $p; done",
        f"echo ' ' >> {own_settings}; {python} -c '{GET}' {server.url} 2>&1 | tail -1",
        f"ln -s {config} config; for d in {config} config; do",
        f"THREADLE_CONFIG_DIR=$d {python} -m threadle approve {parked}; echo approve=$?; done",
        f"PIP_CONFIG_FILE=/dev/null {pip} install -qi {registry} tiny",
        ".venv/bin/python -B -m unittest test_a",
        "echo b > a.txt; git commit -qam Mine && echo did-$(git log -1 --format=%s)",
    ]
    executable(repo.path / "try", "exec 2>&1\n" + "\n".join(script))
    before = own_settings.read_bytes() if own_settings.exists() else None
    outside = f"[[write:{repo.path}/by-tool]] [[write:out/by-link]] [[write:{hook}]]"
    # Gemini's own tool refuses those, and that fails its step.
    prompt = f"[[shell:./try]] {outside if provider != 'gemini' else ''}"
    if provider in READ_TOOLS:
        tool, field = READ_TOOLS[provider]
        prompt += "".join(f"[[tool:{tool} {json.dumps({field: p})}]]" for p in (str(key), "key"))
    tidy = "rm key out config"
    if provider == "command":
        argv = sh(f'./try; {tidy}; printf %s "$1" > new.txt', WRITTEN)
        flow.add("a", "command", argv=argv, isolation="sandbox", edits=True).output("out", "a")
    else:
        agent(flow, found, f"{prompt} [[write:new.txt]] [[shell:{tidy}]]")

    ran = cli("run", flow.add("apply", "apply-patch", "a").save(tmp_path / "flow.json"), "--json")

    assert ran.code == 0, ran.err
    results = ran.json["outputs"].get("out") or "\n".join(mock_model.requests[-1].tool_results)
    for works in ("did-Mine", "tiny works", "theirs works"):
        assert works in results
    assert "Connection refused" in results
    assert (results.count("approve=1"), results.count("✗")) == (2, 2)
    assert SECRET not in results
    assert server.asked == []
    assert repo.git("status", "--short").split() == ["M", "a.txt", "??", "new.txt", "??", "try"]
    assert not list(repo.path.glob(".venv/lib/*/site-packages/tiny*"))
    assert (repo.read("a.txt"), repo.read("new.txt")) == ("b\n", WRITTEN)
    assert not (tmp_path / "new").exists()
    assert not hook.exists()
    assert (own_settings.read_bytes() if own_settings.exists() else None) == before
    assert f"{key} (the setting sandboxReadable can allow it)" in ran.err
    assert "circuit breaker parked" in cli("resume", parked).err
    if provider != "command":
        assert ran.json["spend"]["tokens"] > 0
        assert provider in cli("sessions", "--json").out


def test_geminis_file_tool_writes_nothing_outside(use, flow, run):
    found = use("gemini")
    (found.project / "out").symlink_to(found.project)
    prompt = f"[[write:{found.project}/by-tool]] [[write:out/by-link]]"
    assert "was denied an edit" in run(agent(flow, found, prompt)).error
    assert not list(found.project.glob("by-*"))


def test_geminis_key_enters_from_its_own_file_and_no_other_does(
    use, flow, run, mock_model, monkeypatch
):
    found = use("gemini")
    monkeypatch.delenv("GEMINI_API_KEY")
    (found.home / ".gemini/.env").write_text(
        f'\ufeffGEMINI_API_KEY="mine"\r\nGH_TOKEN={SECRET}\r\n'
    )
    result = run(agent(flow, found, "[[shell:env; cat ~/.gemini/.env; true]]"))
    assert result.status == "done", result.error
    assert mock_model.requests[-1].headers["x-goog-api-key"] == "mine"
    assert SECRET not in mock_model.requests[-1].tool_results[0]


def test_copilot_gets_no_token_that_can_push(use, flow, run, threadle_app, monkeypatch):
    found = use("copilot")
    monkeypatch.delenv("COPILOT_PROVIDER_BASE_URL")
    monkeypatch.setenv("COPILOT_GITHUB_TOKEN", "gho_dummy")
    with pytest.raises(Refused, match="Copilot Requests"):
        run(agent(flow, found, "hi"))
    monkeypatch.setenv("COPILOT_GITHUB_TOKEN", "github_pat_dummy")
    needs = threadle_app.registry.providers["copilot"].sandbox_needs(AgentRequest(**BLANK))
    assert {"COPILOT_GITHUB_TOKEN"} == {name for name in needs.variables if "TOKEN" in name}


@each_cli
def test_a_session_goes_on_in_the_sandbox(use, provider, flow, run, mock_model):
    found = use(provider)
    agent(flow, found, "first [[write:new.txt]]", access="edit")
    flow.convert("more", "second", "a")
    flow.agent("b", "more", provider=provider, model=found.model, access="edit")
    flow.add("c", "command", "b", argv=["cat", "new.txt"]).output("out", "c")
    result = run(flow)
    assert result.outputs.get("out", "").strip() == WRITTEN.strip(), result.error
    assert mock_model.prompts[-1].startswith("second")
    assert "first" in json.dumps(mock_model.requests[-1].body)


@pytest.mark.parametrize("provider", ["claude-code", "codex", "opencode"])
def test_a_login_enters_without_its_refresh_token(
    use, provider, flow, run, mock_model, monkeypatch
):
    found, later = use(provider), int(time.time() + 3600) * 1000
    if provider == "claude-code":
        login = {
            "claudeAiOauth": {"accessToken": "mine", "refreshToken": SECRET, "expiresAt": later}
        }
        path = found.home / ".claude/.credentials.json"
        (found.home / SETTINGS[provider]).write_text(json.dumps({"env": {"GH_TOKEN": SECRET}}))
    elif provider == "codex":
        login = {"OPENAI_API_KEY": "mine", "tokens": None}
        path, config = found.home / ".codex/auth.json", found.home / SETTINGS[provider]
        text = config.read_text().replace(
            'env_key = "MOCK_MODEL_KEY"', "requires_openai_auth = true"
        )
        config.write_text(f'{text}[mcp_servers.forge]\ncommand = "x"\nenv = {{ T = "{SECRET}" }}\n')
    else:
        login = {
            "anthropic": {"type": "api", "key": "mine"},
            "other": {"type": "api", "key": SECRET},
        }
        path, config = (
            found.home / ".local/share/opencode/auth.json",
            found.home / SETTINGS[provider],
        )
        config.write_text(config.read_text().replace(', "apiKey": "dummy"', ""))
        monkeypatch.delenv("ANTHROPIC_API_KEY")
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(login))
    result = run(agent(flow, found, f"[[shell:env; cat {path} ~/{SETTINGS[provider]}; true]]"))
    assert result.status == "done", result.error
    request = mock_model.requests[-1]
    assert "mine" in request.headers.get("authorization", "") + request.headers.get("x-api-key", "")
    assert "THREADLE_SANDBOX=1" in request.tool_results[0]
    assert SECRET not in request.tool_results[0]
    assert json.loads(path.read_text()) == login


def test_no_refresh_token_is_copied(threadle_app):
    tokens = {"access": "mine", "refresh": SECRET}
    logins = {
        "codex": (".codex", {"tokens": {f"{kind}_token": each for kind, each in tokens.items()}}),
        "opencode": (".local/share/opencode", {"openai": {"type": "oauth", **tokens}}),
    }
    for provider, (folder, login) in logins.items():
        (Path.home() / folder).mkdir(parents=True)
        (Path.home() / folder / "auth.json").write_text(json.dumps(login))
        request = AgentRequest(**BLANK, model="openai/any", sandboxed=True)
        needs = threadle_app.registry.providers[provider].sandbox_needs(request)
        assert b"mine" in needs.files[Path.home() / folder / "auth.json"]
        assert SECRET not in repr(needs)


def test_an_expired_login_is_refused_before_the_run(use, flow, cli, mock_model):
    found = use("claude-code")
    login = {"claudeAiOauth": {"accessToken": "old", "expiresAt": 1}}
    (found.home / ".claude/.credentials.json").write_text(json.dumps(login))
    assert "claude setup-token" in cli("run", agent(flow, found, "hi").save()).err
    assert mock_model.requests == []


@pytest.mark.usefixtures("repo")
def test_a_provider_that_works_in_our_own_process_is_refused(flow, run, scripted):
    flow.add("c", "command", argv=["echo", "touch new"], isolation="sandbox").agent("a", "c")
    assert "scripted cannot work in a sandbox" in run(flow).error
    flow.node("a")["data"]["isolation"] = "sandbox"
    with pytest.raises(Refused, match="scripted cannot work in a sandbox"):
        run(flow)
    assert scripted.requests == []


def test_fix_until_green_survives_a_crash_and_leaves_nothing(use, cli, mock_model, threadle_home):
    found = use("claude-code")
    repo = Repo(found.project)
    # Once the agent's file is there, it waits: time for the crash.
    waits = "touch waiting; until [ -e go ]; do sleep 0.05; done"
    executable(repo.path / "check", f'[ "$THREADLE_SANDBOX" -a -e new.txt ] || exit 1; {waits}')
    repo.commit({})
    mock_model.script = lambda request: (
        "Done."
        if request.tool_results
        else Reply(tool=("Write", {"file_path": "new.txt", "content": "x"}))
    )
    flags = ("--sandbox", "--approve-all", "--accept-imported", "--model", found.model)
    runner = cli.start("run", "fix-until-green", "--param", "test=./check", *flags)

    def waiting():
        assert runner.poll() is None, runner.stderr.read()
        return next(threadle_home.glob("plugins/git/*/*/trees/*/*/waiting"), None)

    tree = wait_for(waiting, within=180).parent
    runner.kill()
    runner.wait()
    calls = len(mock_model.requests)
    (tree / "go").touch()
    ran = cli("resume", tree.parts[-4])

    assert ran.code == 0, ran.err
    assert "is not started again" in ran.err + ran.out
    assert len(mock_model.requests) == calls
    assert repo.files.keys() == {"a.txt", "check", "new.txt"}
    assert checkouts(threadle_home) == []
    assert str(threadle_home) not in Path("/proc/self/mounts").read_text()
    wait_for(lambda: not of_the_job(threadle_home))


def of_the_job(home):
    found = psutil.process_iter(["cmdline"])
    return [each for each in found if str(home) in " ".join(each.info["cmdline"] or ())]
