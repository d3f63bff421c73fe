"""A write that is denied in the shell fails the call only if the work was then left undone."""

import subprocess

import pytest

from tests.providers.calls import write
from tests.providers.test_cursor import ANSWER, INIT, tool
from threadle import Denied
from threadle.agents.shell_writes import written_paths
from threadle.testing.mock_model import Reply
from threadle_cursor.provider import Cursor

PROVIDERS = ["claude-code", "opencode", "codex"]


@pytest.fixture
def agent(real_cli, flow, run):
    def agent(provider, prompt, **data):
        cli = real_cli(provider)
        write(cli.project / "a.txt", "teh\n")
        flow.prompt("p", prompt.replace("PROJECT", str(cli.project)))
        flow.agent("a", "p", provider=provider, model=cli.model, **data)
        return run(flow, directory=cli.project)

    return agent


@pytest.mark.parametrize("provider", PROVIDERS)
def test_an_agent_that_changed_nothing_fails(agent, provider):
    data = {"access": "edit"} if provider == "opencode" else {}
    result = agent(provider, "[[shell:sed -i s/teh/the/ a.txt]]", retry=1, **data)
    assert "sed -i s/teh/the/ a.txt) and changed no file" in result.error
    assert (result.spend.calls, len(result.denials)) == (1, 1)


@pytest.mark.parametrize("provider", PROVIDERS)
def test_an_agent_that_found_another_way_passes(agent, provider):
    result = agent(provider, "[[shell:touch .git/hooks/b]][[write:PROJECT/b]]", access="edit")
    assert (result.status, len(result.denials)) == ("done", 1)


@pytest.mark.parametrize("provider", ["claude-code", "opencode"])
def test_a_subagents_denial_counts_too(agent, mock_model, provider):
    tool, kind = ("task", "general") if provider == "opencode" else ("Agent", "general-purpose")
    task = {"description": "d", "prompt": "[[shell:git rm a.txt]]", "subagent_type": kind}
    mock_model.script = lambda request: (
        Reply(tool=(tool, task)) if len(mock_model.requests) == 1 else None
    )
    assert "git rm a.txt) and changed no file" in agent(provider, "go", access="edit").error


@pytest.mark.parametrize("provider", ["claude-code", "codex"])
def test_an_agent_that_only_wanted_a_temporary_file_passes(agent, provider):
    result = agent(provider, "[[shell:git diff > /tmp/threadle-test.diff]]")
    assert (result.status, len(result.denials)) == ("done", 1)


@pytest.mark.parametrize(
    ("command", "meanwhile", "is_edit"),
    [
        ("echo x > a", "true", True),
        ("echo x > a", "mkdir cache; touch cache/x; git status", True),
        ("echo x > a", "echo x > a", False),
        ("echo x > a", "touch new", False),
        ("rm a", "rm a", False),
        ("git commit -m x", "git commit --allow-empty -m x", False),
        ("echo x > cache/x", "mkdir cache; touch cache/x", False),
        ("npm test", "true", False),
    ],
)
async def test_what_counts_as_a_change(played, command, meanwhile, is_edit, tmp_path):
    def sh(script):
        git = 'git() { command git -c user.name=t -c user.email=t@example.com "$@"; }'
        subprocess.run(["sh", "-ec", f"{git}; {script}"], cwd=tmp_path / "project", check=True)

    def work(event):
        if isinstance(event, Denied) and not event.is_edit:
            sh(meanwhile)

    sh("git init -q; echo cache > .gitignore; touch a; git add .; git commit -qm start")
    call = played(Cursor(), [INIT, *tool("shell", {"command": command}, "rejected"), *ANSWER[1:]])
    await call.run(stop_on=work)
    assert call.denials[-1] == ("shell", is_edit)


@pytest.mark.parametrize(("work_started", "is_edit"), [(None, True), (1.0, False)])
async def test_a_call_that_carries_on_has_the_earlier_ones_edits(played, work_started, is_edit):
    steps = [INIT, *tool("shell", {"command": "rm a"}, "rejected"), *ANSWER[1:]]
    call = await played(Cursor(), steps, work_started=work_started).run()
    assert call.denials[-1] == ("shell", is_edit)


@pytest.mark.parametrize(
    "command",
    [
        "sed -i s/a/b/ f",
        "sed -E -i.bak 's/a|b/c/' f",
        "/usr/bin/sed --in-place s/a/b/ f",
        "perl -0pi -e 's/a/b/' f",
        "awk -i inplace '{print}' f",
        "echo x>f",
        "printf x >> 'my file'",
        "make &> /project/out",
        "cat > f <<'END'\nit's\nEND",
        "cat <<END >f\nx\nEND\nls",
        "echo x | sudo tee -a /etc/hosts",
        "cd src && LC_ALL=C mv a b",
        "cp /tmp/a b",
        "grep -l a . | xargs -n 1 sed -i s/a/b/",
        "find . -name '*.py' -exec sed -i s/a/b/ {} +",
        "find . -name '*.pyc' -delete",
        "for f in *; do rm $f; done",
        "bash -lc 'echo x > f'",
        "python3 -c \"open('f', 'w').write('x')\"",
        "python - <<'END'\nfrom pathlib import Path\nPath('f').write_text('x')\nEND",
        "node -e \"require('fs').writeFileSync('f', 'x')\"",
        "git apply <<'END'\ndiff\nEND",
        "git -C sub mv a b",
        "patch -p1 < fix.diff",
        "npx prettier --write .",
        "dd if=a of=b",
        "python -m black .",
        "clang-format -i a.c",
        "terraform fmt",
        "npm install -D lodash",
        "npm run lint -- --fix",
        "uv add httpx",
        "git --no-pager reset --hard",
        "sort -o f f",
    ],
)
def test_writes_are_recognised(command):
    assert written_paths(command, "/project")


@pytest.mark.parametrize(
    "command",
    [
        "pytest -q 2>&1 | tail",
        "ls 2>/dev/null >&2",
        "grep -i '>' f",
        'grep "a > b; rm c" f',
        "awk '$1 > 3' f",
        "sed -n 1,5p f",
        "sed 's/ -i /x/' f",
        "perl -Ilib -ne 'print' f",
        "[[ a > b ]] && echo $((2 > 1))",
        "cat <<END\nrm a > b\nEND",
        "ls # > f",
        "git diff > /tmp/d",
        "cd /tmp && mkdir x && cp /project/a x",
        'sort f > "$TMPDIR/f"',
        "git log --grep commit",
        "git apply --check fix.diff",
        "black --check .",
        "command -v rm",
        "command -v black",
        "npm install",
        "npm install --silent",
        "npm run format:check",
        "python -m pytest",
        "terraform fmt -check",
        "curl -o /dev/null localhost",
        "python3 -c \"print(open('a').read() > 'w')\"",
        "echo 'unclosed",
    ],
)
def test_other_commands_are_no_writes(command):
    assert written_paths(command, "/project") == []
