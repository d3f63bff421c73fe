"""The manual's examples run, and its links and tables match the product."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import threadle
from tests.authors.packages import blocks_in
from tests.custom_nodes.support import NODE_PROGRAMS
from tests.graphs import Flow
from threadle.actions.config import effective_settings
from threadle.cli.command import load_command

ROOT = Path(__file__).parent.parent
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
MANUAL = "\n".join(page.read_text() for page in PAGES)


OTHER_PROGRAMS_FLAGS = {
    "CONTRIBUTING.md": {"--quick"},
    "providers.md": {"--managed-settings", "--mode", "--trust"},
    "repositories.md": {"--assume-unchanged", "--skip-worktree"},
    "sandbox.md": {"--security-opt"},
    "cluster.md": {"--host", "--no-dashboard", "--no-nanny", "--nthreads"},
}
SOURCES_OF_SKILLS = ("threadle custom", "threadle imported")


def blocks(page, language):
    found = blocks_in((ROOT / page).read_text())
    return [block.code for block in found if block.language == language]


def inline_code(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)
    return [" ".join(code.split()) for _, code in re.findall(r"(`+)(.+?)\1", prose, re.S)]


def command_lines(page):
    """The words after each `threadle` that stands as a command, in a block or in the text."""
    scripts = [code for kind in ("sh", "console", "yaml") for code in blocks(page, kind)]
    inline = [code for code in inline_code(page) if code not in SOURCES_OF_SKILLS]
    for line in [*"".join(scripts).replace("\\\n", " ").splitlines(), *inline]:
        line = re.sub(r" +# .*", "", line)
        for rest in re.findall(r"""(?:^|[ (/])threadle ((?:'[^']*'|"[^"]*"|[^|&>)])+)""", line):
            yield shlex.split(rest)


def flags_of(app, name):
    words = load_command(app, name).all_words()
    return {f"--{word.name}" for word in words if hasattr(word, "shortcut")} | {"--dir", "--port"}


def flags_in(words):
    return set(re.findall(r"(?<![\w-])--[a-z][\w-]*", " ".join(w for w in words if " " not in w)))


def run_script(script):
    """As pasted into a shell."""
    define = f'threadle() {{ {shlex.quote(sys.executable)} -m threadle "$@"; }}\n'
    done = subprocess.run(
        ["sh", "-ec", define + script], stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_every_command_flag_setting_and_node_type_is_mentioned(threadle_app):
    for name in threadle_app.registry.commands:
        assert re.search(rf"(`|threadle ){name}\b", MANUAL), name
        assert [flag for flag in flags_of(threadle_app, name) if flag not in MANUAL] == [], name
    for key in effective_settings(threadle_app):
        assert f"`{key}" in MANUAL, key
    for name in threadle_app.registry.node_types:
        assert f"`{name}`" in (ROOT / "docs/graphs.md").read_text(), name


@each_page
def test_the_commands_shown_exist_with_their_actions_and_flags(page, threadle_app):
    for name, *words in command_lines(page):
        if name in ("--version", "--help", "COMMAND"):
            continue
        if name.startswith("--"):
            name, words = "serve", [name, *words]
        assert flags_in(words) <= flags_of(threadle_app, name), (name, words)
        first = next(iter(load_command(threadle_app, name).all_words()), None)
        if first and first.name == "action" and words and words[0].isalpha():
            assert words[0] in re.findall(r"\w+", first.description), (name, words)


@each_page
def test_the_flags_named_alone_exist(page, threadle_app):
    ours = {"--version", "--help", "--list-templates"}
    ours.update(*(flags_of(threadle_app, name) for name in threadle_app.registry.commands))
    named = flags_in(code.split()[0] for code in inline_code(page) if code.startswith("--"))
    assert named - ours - OTHER_PROGRAMS_FLAGS.get(page.name, set()) == set()


@each_page
def test_the_python_names_exist(page):
    names = re.findall(r"(?<![\w/.\"-])threadle\.(\w+)", page.read_text())
    assert set(names) - {*threadle.__all__, "testing"} == set()


def test_the_settings_shown_are_taken(cli):
    lines = (words for page in PAGES for words in command_lines(page))
    shown = [w for w in lines if w[0] == "config" and len(w) == 3 and not w[1].isupper()]
    assert shown
    for words in shown:
        assert (ran := cli(*(w.replace("$PWD", str(Path.cwd())) for w in words))).code == 0, ran.err


def check_graph(document, app, run):
    params = {each["name"]: "true" for each in document.get("params", ())}
    result = run(document, dry_run=True, approve_all=True, params=params)
    assert result.status == "done", result.error


def check_node(document, app, run):
    Path("prompts").mkdir()
    Path("prompts/review.md").write_text("Review it.")
    Flow().convert("inner", "{{input}}!").save("review.json")
    flow = Flow()
    flow.document["nodes"].append(document)
    if document["type"] != "prompt":
        flow.prompt("in", "a b").wire("in", document["id"])
    if document["type"] == "custom":
        run_script(f"threadle nodes new {document['data']['ref']['name']}")
    result = run(flow.output("out", document["id"]).save())
    assert result.status == "done", result.error
    assert result.outputs["out"] or (document["type"], result.outputs["out"]) == ("command", "")


def check_agent_data(document, app, run):
    check_graph(Flow().prompt("p", "x").agent("a", "p", **document).document, app, run)


def check_node_json(document, app, run):
    (folder := app.home / "nodes/shown").mkdir(parents=True)
    (folder / "node.json").write_text(json.dumps(document))
    (program := folder / document["command"][0]).write_text("echo $THREADLE_PARAM_WIDTH")
    program.chmod(0o755)
    assert run_script("threadle nodes test shown --input x") == "72\n"


def check_mcp_servers(document, app, run):
    (app.home / "mcp").mkdir(parents=True)
    (app.home / "mcp/servers.json").write_text(json.dumps(document))
    listed = run_script("export FILES_KEY=dummy TRACKER_TOKEN=dummy; threadle mcp servers --json")
    usable = {row["name"] for row in json.loads(listed) if not row["error"]}
    assert usable >= document["mcpServers"].keys()


def check_editor_settings(document, app, run):
    for entry in document["json.schemas"]:
        name = Path(entry["url"]).name.removesuffix(".schema.json")
        assert json.loads(run_script(f"threadle schema {name}"))["properties"]


# A block is known by its first key of these. None: a test of its own runs it.
CHECKS = {
    "jobId": None,
    "triggers": None,
    "json.schemas": check_editor_settings,
    "nodes": check_graph,
    "type": check_node,
    "access": check_agent_data,
    "command": check_node_json,
    "mcpServers": check_mcp_servers,
}
JSON_EXAMPLES = {
    f"{page.name}-{number}": json.loads(block.code)
    for page in PAGES
    for number, block in enumerate(blocks_in(page.read_text()))
    # One with a title is a file of the plugin tutorial, which is followed as a whole.
    if block.language == "json" and not block.title
}


@pytest.mark.parametrize("document", JSON_EXAMPLES.values(), ids=JSON_EXAMPLES)
def test_the_json_examples_work(document, threadle_app, run):
    kinds = [key for key in CHECKS if key in document]
    assert kinds, "give this kind of example a check"
    if check := CHECKS[kinds[0]]:
        subprocess.run(["git", "init", "-q"], check=True)
        check(document, threadle_app, run)


@pytest.mark.parametrize(
    ("page", "printed"), [("examples", "[dry run]"), ("custom-nodes", "HELLO!")]
)
def test_the_first_commands_of_a_page_run(page, printed):
    assert printed in run_script(blocks(f"docs/{page}.md", "sh")[0])


@pytest.mark.parametrize(("language", "file"), [("python", "node.py"), ("typescript", "node.ts")])
def test_the_custom_node_classes(language, file, threadle_home, cli, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(NODE_PROGRAMS[0]).parent), prepend=":")
    (folder := threadle_home / "nodes/shout").mkdir(parents=True)
    (folder / file).write_text(blocks("docs/custom-nodes.md", language)[0])
    (folder / "node.json").write_text('{"params": [{"name": "suffix", "type": "text"}]}')
    assert cli("nodes", "test", "shout", "--input", "hi", "--param", "suffix=?").out == "HI?\n"


def test_the_map_of_the_code_is_whole_and_true():
    def spelled_out(path):
        found = re.fullmatch(r"(.*)\{(.*)\}(.*)", path)
        return [found[1] + each + found[3] for each in found[2].split(",")] if found else [path]

    codes = inline_code(ROOT / "CONTRIBUTING.md")
    named = [p for code in codes if "/" in code and code[0] != "." for p in spelled_out(code)]
    assert [path for path in named if path != "runs/" and not (ROOT / path).exists()] == []
    packages = [*ROOT.glob("threadle/*/__init__.py"), *ROOT.glob("plugins/*/__init__.py")]
    assert {f"{path.parent.relative_to(ROOT)}/" for path in packages} - set(named) == set()


def test_the_example_graph(run, scripted):
    answers = iter(["Perhaps.", "NO, they differ."])
    scripted.script = lambda request, emit: next(answers)
    result = run(json.loads(blocks("docs/graphs.md", "json")[0]))
    assert result.outputs == {"verdict": "NO, they differ."}


def test_the_json_example_has_the_real_keys(cli):
    shown, real = (
        json.loads(blocks("docs/cli.md", "json")[0]),
        cli("run", "hello-wire", "--json").json,
    )
    assert (shown.keys(), shown["spend"].keys()) == (real.keys(), real["spend"].keys())


def test_the_python_examples(threadle_app, scripted, capsys):
    names = {}
    for block in blocks("docs/python.md", "python"):
        exec(block, names)
    assert "tides" in capsys.readouterr().out
    names["test_the_agent_is_asked_once"](threadle_app, scripted)
