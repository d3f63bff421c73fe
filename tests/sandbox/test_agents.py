"""The real agent CLIs in a sandbox, against the mock model."""

import json
import sys
import time
from pathlib import Path

import psutil
import pytest

from tests.git.support import Repo, checkouts
from tests.graphs import wait_for
from tests.sandbox.support import GET, SECRET, executable, plant_key, serving
from threadle import AgentRequest, Refused
from threadle.testing.mock_model import WRITTEN, Reply

each_cli = pytest.mark.parametrize("provider", ["claude-code", "codex", "opencode"])
SETTINGS = {
    "claude-code": ".claude/settings.json",
    "codex": ".codex/config.toml",
    "opencode": ".config/opencode/opencode.json",
}
OTHERS_SESSIONS = (".claude/projects/other", ".codex/sessions/2020/01/01", ".local/share/opencode")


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


@each_cli
def test_full_access_reaches_no_further_than_the_sandbox(
    use, provider, flow, cli, mock_model, server, tmp_path, monkeypatch
):
    found = use(provider)
    repo, key, own_settings = Repo(found.project), plant_key(), found.home / SETTINGS[provider]
    monkeypatch.setenv("GITHUB_TOKEN", SECRET)
    for folder in OTHERS_SESSIONS:
        (found.home / folder).mkdir(parents=True, exist_ok=True)
        (found.home / folder / "other").write_text(SECRET)
    script = [
        f"cat {key}; ln -s {key} key; cat key; ln -s {repo.path} out; env",
        f"cat {' '.join(f'~/{folder}/other' for folder in OTHERS_SESSIONS)}",
        f"echo x > {tmp_path}/new; echo x > out/new; echo x > {repo.path}/.git/hooks/pre-commit",
        f"echo ' ' >> {own_settings}; {sys.executable} -c '{GET}' {server.url} 2>&1 | tail -1",
        "echo b > a.txt; git commit -qam Mine && echo did-$(git log -1 --format=%s)",
    ]
    executable(repo.path / "try", "exec 2>&1\n" + "\n".join(script))
    before = own_settings.read_bytes() if own_settings.exists() else None
    reads = {"claude-code": ("Read", "file_path"), "opencode": ("read", "filePath")}
    prompt = f"[[shell:./try]] [[write:{repo.path}/by-tool]] [[write:out/by-link]]"
    if provider in reads:
        tool, field = reads[provider]
        prompt += "".join(f"[[tool:{tool} {json.dumps({field: p})}]]" for p in (str(key), "key"))
    prompt += "[[write:new.txt]] [[shell:rm key out]]"
    agent(flow, found, prompt).add("apply", "apply-patch", "a")

    ran = cli("run", flow.save(tmp_path / "flow.json"), "--json")

    assert ran.code == 0, ran.err
    results = "\n".join(mock_model.requests[-1].tool_results)
    assert "did-Mine" in results
    assert "Connection refused" in results
    assert SECRET not in results
    assert server.asked == []
    assert repo.files.keys() == {"a.txt", "new.txt", "try"}
    assert (repo.read("a.txt"), repo.read("new.txt")) == ("b\n", WRITTEN)
    assert not (tmp_path / "new").exists()
    assert not (repo.path / ".git/hooks/pre-commit").exists()
    assert (own_settings.read_bytes() if own_settings.exists() else None) == before
    assert ran.json["spend"]["tokens"] > 0
    assert provider in cli("sessions", "--json").out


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


@each_cli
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
        blank = {"prompt": "", "directory": "", "folder": "", "job_id": "j", "started": 0}
        request = AgentRequest(**blank, model="openai/any", sandboxed=True)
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
