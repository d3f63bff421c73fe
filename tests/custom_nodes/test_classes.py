"""Nodes that are a TypeScript, JavaScript or Python class."""

import pytest

from tests.custom_nodes.support import through
from threadle_custom_nodes.manage import list_nodes

TYPESCRIPT = """\
import { readFileSync } from "node:fs";
import { wrap } from "brackets";
import { Mark, type Loud } from "./mark.ts";
const own = await Promise.resolve(readFileSync(new URL("./own.txt", import.meta.url), "utf8"));
export default class Node {
  async run(input: string, ctx: { params: Record<string, string> }): Promise<Loud> {
    console.log("noise");
    setInterval(() => {}, 1000);
    return wrap(input.toUpperCase() + Mark.Bang + own + JSON.stringify(ctx));
  }
}
"""
FIELDS_TS = """\
export default class {
  label = "Halves";
  inputs = [{ name: "text" }];
  outputs = [{ name: "head" }, { name: "tail" }];
  params = [{ name: "at", default: 1 }];
  run(_: string, { inputs, params }: any) {
    return { head: inputs.text.slice(0, +params.at), tail: [inputs.text.slice(+params.at)] };
  }
}
"""
FIELDS_PY = """\
class Halves:
    label = "Halves"
    inputs = [{"name": "text"}]
    outputs = [{"name": "head"}, {"name": "tail"}]
    params = [{"name": "at", "default": 1}]

    async def run(self, _, ctx):
        text, at = ctx.inputs["text"], int(ctx.params["at"])
        return {"head": text[:at], "tail": [text[at:]]}
"""


def test_typescript_with_imports(nodejs, shelf, run, heard, threadle_home):
    mark = 'export enum Mark { Bang = "!" }\nexport type Loud = string;'
    folder = shelf.add("loud", {}, node_ts=TYPESCRIPT, mark_ts=mark, own_txt="?")
    (package := folder / "node_modules/brackets").mkdir(parents=True)
    (package / "package.json").write_text('{"type": "module", "exports": "./index.js"}')
    (package / "index.js").write_text("export const wrap = (text) => `[${text}]`;")
    assert run(through("loud", "é"), on_event=heard, check=True).outputs == {
        "out": '[É!?{"params":{}}]'
    }
    assert [line for line in heard.lines if line.startswith("⌁ loud:")][:-1] == ["⌁ loud: noise"]

    stripped = {path: path.stat().st_ino for path in threadle_home.glob("**/stripped/*")}
    (folder / "mark.ts").write_text(mark.replace("!", "#"))
    assert run(through("loud", "a")).outputs == {"out": '[A#?{"params":{}}]'}
    now = {path: path.stat().st_ino for path in threadle_home.glob("**/stripped/*")}
    assert (len(stripped), len(now)) == (2, 3)
    assert stripped.items() <= now.items()


@pytest.mark.parametrize(
    ("file", "code", "text"),
    [
        ("node_mjs", "export default { run: (text) => ({ n: text.length }) }", '{"n":200000}'),
        ("node_js", "export default class { run(text) { return text } }", "x" * 200_000),
        ("node_js", "module.exports = class { run() { return false } }", "false"),
        ("node_ts", "module.exports = class { run(): number { return 0 } }", "0"),
        ("node_mts", "\ufeffexport default {\r\n run: (): string => `a\r\nb\n` }\r\n", "a\nb"),
        ("node_mjs", "export default { run() { console.log('noise'); return null } }", ""),
        ("node_mjs", "export default { run() { console.log('noise'); return '' } }", ""),
        ("node_ts", "import { sep } from 'path'; export default { run: () => sep + '%#' }", "/%#"),
        ("node_ts", "export default { run: () => import.meta.url.slice(-8) }", "/node.ts"),
        ("node_mjs", "export default { run() { process.stdout.write('printed') } }", "printed"),
        ("node_mjs", "export default { run() { setTimeout(console.log, 1200, 'late') } }", "late"),
        ("node_ts", "\ufeff#!/usr/bin/env node\nexport default { run: () => 1 }", "1"),
    ],
    ids=range(12),
)
def test_javascript_shapes(nodejs, shelf, run, file, code, text):
    shelf.add("shape", {}, **{file: code})
    assert run(through("shape", "x" * 200_000), check=True).nodes["node"].value.text == text


@pytest.mark.parametrize(
    ("code", "why"),
    [
        ("type A = 1;\n\n\nexport default { run() { throw new Error('no') } }", "node.ts:4:"),
        ("type A = 1;\nimport.meta;\nexport default { run() { null.x } }", "node.ts:3:"),
        ("\nexport default { run( }", "node.ts:2: "),
        ("export const run = () => 1", "needs a default export"),
        ("export default { run: () => new Promise(() => {}) }", "never settled"),
        ("export default { run: () => 'x'.repeat(5e6) }", "its result is over the limit"),
    ],
)
def test_typescript_failures(nodejs, shelf, run, code, why):
    shelf.add("bad", {}, node_ts=code)
    error = run(through("bad")).error
    assert why in error
    assert "node_host" not in error


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("class A:\n def run(self, text): print('noise'); return text.upper()", "É"),
        ("from helper import Base\nclass A(Base): pass", "base"),
        ("class A:\n def run(self): return 1\nclass B(A):\n def run(self): return 2", "2"),
        ("class A:\n def run(self): return 1\nclass B(A): run = None\ndefault = A", "1"),
        ("def run(text, ctx): return [text, True, ctx.params]", '["é",true,{}]'),
        ("\ufeffdef run(text):\r\n print(text)\r\n", "é"),
        ("def run(text): print('noise'); return ''", ""),
        ("def run(text, *, end='!', **more): return text + end", "é!"),
    ],
)
def test_python_shapes(shelf, run, code, text):
    helper = "class Base:\n def run(self, *given): return 'base'"
    folder = shelf.add("shape", {}, node_py=code, helper_py=helper)
    assert run(through("shape", "é")).nodes["node"].value.text == text
    assert not (folder / "__pycache__").exists()


@pytest.mark.parametrize(
    ("code", "why"),
    [
        ("def run(text):\n return 1 / 0", 'node.py", line 2, in run'),
        ("def run(:", "SyntaxError"),
        ("x = 1", "needs one class with a run method"),
        ("def run(text): return {1}", "not JSON serializable"),
    ],
)
def test_python_failures(shelf, run, code, why):
    shelf.add("bad", {}, node_py=code)
    error = run(through("bad")).error
    assert "Command failed with exit code 1: python node.py" in error
    assert why in error


def check_class_fields(run, refusal, app):
    flow = through("halves", params={"at": "2"}).output("tail", "node:tail")
    wrong = through("halves").output("tail", "node:feet")
    assert list_nodes(app)[0].manifest is None
    assert 'leaves by "feet"' in run(wrong).error
    assert list_nodes(app)[0].manifest.label == "Halves"
    assert 'leaves by the port "feet"' in refusal(wrong)
    assert run(flow).outputs == {"out": "he", "tail": '["llo"]'}
    # After an edit its ports are unknown again until it runs.
    (app.home / "nodes/halves/more.py").touch()
    assert list_nodes(app)[0].manifest is None
    assert run(flow).outputs == {"out": "he", "tail": '["llo"]'}


def test_a_typescript_class_stands_in_for_node_json(nodejs, shelf, run, refusal, threadle_app):
    shelf.add("halves", node_ts=FIELDS_TS)
    check_class_fields(run, refusal, threadle_app)


def test_a_python_class_stands_in_for_node_json(shelf, run, refusal, threadle_app):
    shelf.add("halves", node_py=FIELDS_PY)
    check_class_fields(run, refusal, threadle_app)


def test_methods_and_empty_lists_are_no_fields(shelf, run):
    code = "class A:\n params = []\n def output(self): return 1\n def run(self): return 2"
    shelf.add("plain", node_py=code)
    assert run(through("plain"), check=True).outputs == {"out": "2"}
