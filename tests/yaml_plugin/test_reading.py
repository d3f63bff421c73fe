"""What a YAML file means."""

import codecs

import pytest

HELLO = 'steps:\n  a:\n    text: |\n      héllo\n      there\n  b:\n    text: "{{ a }}!"\n'


def test_each_step_is_one_node_in_the_files_order(load):
    document = load("""
        budget: 2.5
        parallel: 2
        steps:
          first: {text: a, label: First, optional: true, retry: 2, timeout: 90s}
          loop:
            if: first
            repeat: 3
            until: round == 2
            steps:
              inner: {run: "true", after: [], timeout: 2m}
        output: {said: "{{ first }}"}
    """)
    assert (document["name"], document["output"]) == ("flow", {"said": "{{ first }}"})
    assert document["settings"] == {"spendTripwireUsd": 2.5, "ply": 2}
    first, loop, inner = document["nodes"]
    assert first == {
        **{"id": "first", "type": "prompt", "data": {"text": "a", "label": "First"}},
        **{"flow": {"timeoutMs": 90_000}, "continueOnError": True, "retry": 2},
    }
    assert loop["flow"] == {"if": "first", "repeat": 3, "until": "round == 2"}
    assert (inner["subOf"], inner["flow"]) == ("loop", {"after": []})
    assert inner["data"]["timeoutMs"] == 120_000


@pytest.mark.parametrize(
    "word",
    ["no", "on", "true", "3.10", "007", "1e3", "0x1F", "2027-01-01", "12:30", "1_000", ".inf"],
)
def test_a_scalar_stays_text_where_text_is_expected(word, write, run, scripted):
    path = write(f"""
        name: {word}
        params: {{short: {word}, long: {{default: {word}}}}}
        steps:
          said: {{text: {word}}}
          shown: {{shell: 'echo "$X"', env: {{X: {word}}}}}
          asked: {{ask: Which, choices: [{word}, other], default: {word}}}
          agent: {{agent: {word}, model: {word}}}
          each: {{for: [{word}], steps: {{one: {{text: "{{{{ item }}}}"}}}}}}
        output: "{{{{ [params.short, params.long, said, shown, asked, each[0]] | join(' ') }}}}"
    """)
    assert run(path, approve_all=True).outputs == {"output": " ".join([word] * 6)}
    assert [(each.prompt, each.model) for each in scripted.requests] == [(word, word)]


def test_a_json_schema_keeps_its_numbers_and_bools(load):
    schema = "{type: number, minimum: 0.50, enum: [1, no, null], deprecated: true}"
    (node,) = load(f"steps:\n  a: {{text: '1', schema: {schema}}}")["nodes"]
    assert node["data"]["outputSchema"] == {
        **{"type": "number", "minimum": 0.5, "enum": [1, "no", None], "deprecated": True}
    }


def test_the_ways_to_declare_a_param(load):
    assert load("""
        params:
          needed:
          count: {type: int}
          blank: ""
          files: [a, 2]
          quick: {type: bool, default: yes, description: Skip}
        steps: {}
    """)["params"] == [
        {"name": "needed", "required": True},
        {"name": "count", "type": "int", "required": True},
        {"name": "blank", "default": ""},
        {"name": "files", "type": "json", "default": '["a",2]'},
        {"name": "quick", "type": "bool", "default": "true", "description": "Skip"},
    ]


def test_defaults_reach_only_the_steps_that_take_them(load):
    agent, program, text, block, inner = load("""
        defaults: {model: haiku, isolation: worktree, retry: 1, env: {A: a, B: b}}
        steps:
          agent: {agent: x, retry: 0}
          program: {run: x, env: {B: mine}}
          text: {text: x}
          block:
            isolation: none
            steps:
              inner: {agent: x, model: opus}
    """)["nodes"]
    assert (agent["data"]["model"], agent["data"]["isolation"], agent["retry"]) == (
        *("haiku", "worktree", 0),
    )
    assert (program["data"]["env"], program["retry"]) == ({"A": "a", "B": "mine"}, 1)
    assert "model" not in program["data"]
    assert text == {"id": "text", "type": "prompt", "data": {"text": "x"}, "flow": {}}
    assert (block["data"], inner["data"]["model"]) == ({"isolation": "none"}, "opus")
    assert "isolation" not in inner["data"]


def test_anchors_and_merges(load):
    a, b = load("""
        x-cheap: &cheap {model: haiku, tools: &tools [Read]}
        steps:
          a: {agent: x, model: opus, <<: *cheap}
          b: {agent: y, tools: *tools}
    """)["nodes"]
    assert (a["data"]["model"], a["data"]["allowedTools"]) == ("opus", ["Read"])
    assert b["data"]["allowedTools"] == ["Read"]


def test_uses_takes_any_node_type_and_a_custom_node(write, run, threadle_home):
    manifest = '{"command": ["sh", "run.sh"], "params": [{"name": "version", "type": "text"}]}'
    write(manifest, threadle_home / "nodes/stamp/node.json")
    write('echo "$(cat) $THREADLE_PARAM_VERSION"', threadle_home / "nodes/stamp/run.sh")
    path = write("""
        steps:
          word: {text: hi}
          wrapped: {uses: prompt-convert, with: {template: "<{{input}}>"}, input: "{{ word }}"}
          stamped: {uses: stamp, with: {version: 3.10}, input: "{{ wrapped }}"}
    """)
    assert run(path).outputs["output"].strip() == "<hi> 3.10"


def test_a_sub_workflow_is_a_file_of_either_format_or_written_out(write, run, flow):
    write("params: {n: {type: int}}\nsteps: {twice: {text: '{{ params.n * 2 }}'}}", "lib/two.yml")
    flow.prompt("p", "<{{param:word}}>").save("old.json")
    path = write("""
        steps:
          twice: {workflow: lib/two.yml, with: {n: 21}}
          old: {workflow: old.json, with: {word: "{{ twice }}"}}
          here:
            with: {word: "{{ old }}"}
            workflow:
              params: {word: }
              steps: {twice: {text: "{{ params.word }}"}}
              output: "{{ twice }}{{ twice }}"
    """)
    assert run(path).outputs == {"output": "<42><42>"}


def test_a_json_graph_links_a_yaml_file(write, run, flow):
    write("steps: {up: {uses: prompt-convert, wired: true, with: {template: '{{input}}!'}}}")
    flow.prompt("p", "hi").add("frame", "group", "p", graphFile="flow.yaml").output("out", "frame")
    assert run(flow.save()).outputs == {"out": "hi!"}


@pytest.mark.parametrize(
    "content",
    [
        codecs.BOM_UTF8 + HELLO.encode(),
        HELLO.replace("\n", "\r\n").encode(),
        HELLO.replace("\n", "\r").encode(),
        HELLO.replace("\n", "\r\n").encode("utf-16"),
        f"%YAML 1.2\n---\n{HELLO}...\n".encode(),
        f"---\n{HELLO}---\n".encode(),
        HELLO.rstrip().encode(),
    ],
)
@pytest.mark.parametrize("name", ["flow.yml", "FLOW.YAML"])
def test_files_as_people_save_them(content, name, write, run):
    assert run(write(content, name)).outputs == {"output": "héllo\nthere\n!"}


def test_braces_that_are_not_ours_arrive_unchanged(write, run, scripted):
    prompt = "${HOME} ${#list[@]} ${{ github.sha }} {% x %} {# y #} and #{{ 1 + 1 }}"
    run(write(f"steps:\n  a:\n    agent: |-\n      {prompt}\n"))
    assert scripted.prompts == [prompt.replace("{{ 1 + 1 }}", "2")]


def test_a_param_that_is_true_or_false_is_a_bool(write, run):
    path = write("""
        params: {deploy: false, word: "false"}
        steps:
          say: {text: "{{ 'go' if params.deploy else 'stay' }} {{ params.word | length }}"}
    """)
    assert run(path).outputs == {"output": "stay 5"}
    assert run(path, params={"deploy": "true"}).outputs == {"output": "go 5"}


@pytest.mark.parametrize("condition", ["not a", "a and true", "false or a and true"])
def test_text_that_says_no_never_counts_as_true(write, run, condition):
    text = f"steps:\n  a: {{text: '%s'}}\n  b: {{if: {condition}, text: ran}}"
    assert "would count as true" in run(write(text % "False")).error
    assert run(write(text % "a diff")).error is None
