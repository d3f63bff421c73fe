"""Each fault is told with its file, line and column, and all are told at once."""

import json
import random

import pytest

import threadle


def spots(problems):
    return [problem.location[:3] for problem in problems]


def marked(text):
    """The text without its §, and the line and column where that was."""
    before, _, after = text.partition("§")
    return before + after, (before.count("\n") + 1, len(before.rpartition("\n")[2]) + 1)


TRIAGE = """steps:
  a:
    agent: Triage.
    returns: {kind: bug | idea, title: text, found: [{grave: bool}]}
  b:
    text: x
"""
FAULTS = {
    # Not YAML.
    "steps:\n  a:\n    agent: §{{ x }} and more\n": "Put the whole value in quotes",
    "steps:\n  a:\n    agent: §{{ params.x }}\n": "Put the whole value in quotes",
    "steps:\n  a:\n    agent: Fix this§: now\n": "Put the whole value in quotes",
    'steps:\n  a:\n    run: "my tool" §--help\n': "goes on after its closing quote",
    "steps:\n  a:\n    agent: §`ls` it\n": "cannot start with this sign",
    "steps:\n  a: {run: echo §{{ b }}}\n": "needs quotes",
    "steps:\n  a:\n    agent: | §Fix it\n": "starts on the next line",
    "steps:\n§\ta: {text: x}\n": "Replace this tab",
    'steps:\n  a:\n    text: §"open\n': "never closed",
    "steps:\n  a:\n    tools: §[a, b\n    agent: x\n": "never closed",
    'steps:\n  a:\n    run: "grep §\\d"\n': "write a backslash",
    "steps:\n  a:\n    text: x\n   §label: y\n": "indentation",
    "steps:\n  a:\n    text: x\n    label§:y\n    retry: 1\n": "put a space",
    "steps:\n  a:\n    text: é§\x07\n": "U+0007",
    "steps:\n  a: {text: x}\n§<<<<<<< HEAD\n  b: {text: y}\n": "merge conflict",
    "§```yaml\nsteps: {}\n```\n": "Markdown fence",
    "steps: {}\n§---\nsteps: {}\n": "second document",
    "steps:\n  a:\n    text: §*bold\n": "put it in quotes",
    "steps: &all\n  a: §*all\n": "ends above this alias",
    # YAML that would lose something.
    "steps:\n  a:\n    text: Fix issue §#{{ 1 }}\n": "as a comment",
    "steps:\n  a:\n    text: Fix §#12 and {{ 1 }}\n": "as a comment",
    "steps:\n  a:\n    agent: Fix issue §#12, and close it\n": "as a comment",
    "steps:\n  a:\n    text: Fix issue\n      §#{{ 1 }}\n": "as a comment",
    "steps:\n  a:\n    shell: §! grep x y\n": 'drop this "!"',
    "steps:\n  a:\n    text: §!!python/name:os.system x\n": "for a tag",
    "steps:\n  a:\n    text: x\n    §text: y\n": "on line 3 too",
    "steps:\n  a: {text: x}\n  §a: {text: y}\n": "on line 2 too",
    # No workflow.
    "§": 'needs "steps:"',
    "§name: x\n": "has no steps",
    "name: x\n§nodes: []\n": "for a .json file",
    "§step: {}\n": 'did you mean "steps"',
    "§steps:\n  - run: x\n": 'no "-" before them',
    "steps:\n  §a: echo hi\n": "does not say what to do",
    "steps:\n  a:\n    §agnet: x\n": 'did you mean "agent"',
    "steps:\n  a: {agent: x, §modle: y}\n": 'did you mean "model"',
    "steps:\n  a: {agent: x, §run: y}\n": "Make two steps",
    "steps:\n  a: {run: x, §repeat: 2}\n": "is for a block",
    "steps:\n  a: {text: x}\n  b:\n    steps:\n      §a: {text: y}\n": "its own id",
    "steps:\n  a: {apply: {§brnch: x}}\n": 'did you mean "branch"',
    "steps:\n  a: {§apply: now}\n": "must be a mapping",
    "steps:\n  a: {text: x, timeout: §soon}\n": "such as 90s",
    "defaults: {§modle: x}\nsteps: {}\n": 'did you mean "model"',
    "params: {n: {§typ: int}}\nsteps: {}\n": 'did you mean "type"',
    "steps: {}\nwires: [§a to b]\n": "plan -> build",
    # What the graph's model refuses.
    "budget: §ten\nsteps: {}\n": "must be a number",
    "params: {n: {type: §integer}}\nsteps: {}\n": '"int"',
    "steps:\n  a: {text: x, retry: §99}\n": "from 0 to 10",
    "steps:\n  a: {text: x}\nwires:\n  - §a -> b\n": 'no node "b"',
    # What preflight finds.
    "params: {n: {type: int, default: §x}}\nsteps: {}\n": 'param "n"',
    "steps:\n  §Bad-id: {text: x}\n": "lower-case",
    "steps:\n  a: {agent: x, access: §write}\n": '"edit"',
    "defaults:\n  access: §write\nsteps:\n  a: {agent: x}\n": '"edit"',
    "steps:\n  §a: {agent: x, provider: scriptd}\n": 'did you mean "scripted"',
    "steps:\n  a: {uses: §delya}\n": 'did you mean "delay"',
    "steps:\n  a: {uses: delay, input: x, with: {ms: §soon}}\n": "whole number",
    "steps:\n  a:\n    run: ls §| wc\n": "`shell`",
    "steps:\n  a: {text: x}\n  b:\n    shell: echo §{{ a }}\n": "through env",
    "steps:\n  a: {text: x}\n  b: {text: y, after: [a, §c]}\n": 'no step "c"',
    "steps:\n  plan: {text: x}\n  b: {text: y, if: not §plna}\n": 'did you mean "plan"',
    'steps:\n  a: {text: "{{ §b }}"}\n  b: {text: x}\n': "further down",
    'steps:\n  a: {text: "\\"é\\u00e9\\n\\\n    {{ §nope }}"}\n': 'no step "nope"',
    "steps:\n  a: {text: 'it''s {{ params.§nope }}'}\n": 'no param "nope"',
    "steps:\n  a:\n    text: >- # why\n      one\n\n      two {{ §nope }}\n": 'no step "nope"',
    "steps:\n  a:\n    run: ls\n    env: {A: a, B: '{{ §nope }}'}\n": 'no step "nope"',
    "steps:\n  a: {text: x}\noutput:\n  one: a {{ §nope }}\n": 'no step "nope"',
    "steps:\n  §a: {agent: }\n": "Write its prompt",
    "steps:\n  a:\n    run: mkdir §~/out\n": "`shell`",
    # What would give the same answer whatever the steps above it give.
    f"{TRIAGE}    if: a.kind == §'bugs'\n": 'did you mean "bug"',
    f"{TRIAGE}    if: true and a.kind not in ['bug', §'x']\n": "one of: bug, idea",
    f"{TRIAGE}    if: §a.found\n": "| length > 0",
    f"{TRIAGE}    if: a.found | selectattr(§'grve') | length > 0\n": 'did you mean "grave"',
    f"{TRIAGE}    if: a.found | sort | sum(attribute=§'n') > 0\n": 'no field "n"',
    "steps:\n  a: {agent: {file: §nope.md}}\n": "there is no file",
    "steps:\n  a: {workflow: §nope.yaml}\n": "there is no file",
}


@pytest.mark.parametrize("case", FAULTS)
def test_a_fault_is_pointed_at_with_its_fix(case, refusal):
    text, (line, column) = marked(case)
    (problem,) = refusal(text.encode())
    assert refusal(text.replace("\n", "\r\n").encode("utf-8-sig")) == (problem,)
    first, shown, mark = problem.split("\n")
    assert first.startswith(f"flow.yaml:{line}:{column}: ")
    assert FAULTS[case] in first
    assert shown.split()[2:] == text.split("\n")[line - 1].replace("\x07", "").split()
    assert mark.index("^") - mark.index("|") - 1 == column


def test_faults_of_every_kind_are_told_at_once_and_none_follows_from_another(refusal, write):
    write("One\nand {{ nope }}", "prompt.md")
    write("steps:\n  inner: {text: '{{ nope }}'}", "sub.yaml")
    assert spots(
        refusal("""
            budget: ten
            steps:
              a:
                agent: "{{ nope }}"
                modle: x
              b: {agnet: x}
              c: {text: "{{ b.field }} {{ d }}", retry: 99, after: []}
              d: {agent: {file: gone.md}}
              e: {workflow: gone.yaml}
              f: {agent: {file: prompt.md}}
              g: {workflow: sub.yaml}
        """)
    ) == [
        *[("flow.yaml", *spot) for spot in [(1, 9), (4, 16), (5, 5), (6, 7), (7, 45), (8, 21)]],
        *[("flow.yaml", 9, 17), ("prompt.md", 2, 8), ("sub.yaml", 2, 21)],
    ]


def test_check_and_plan_point_at_the_text_too(main, write):
    path = write("params: {unused: x}\nsteps:\n  a: {text: '{{ nope }}'}\n")
    checked = main("check", path, "--json").json
    assert [(each["place"], each["node"]) for each in checked["errors"]] == [
        ("flow.yaml:3:17", "a")
    ]
    assert [each["place"] for each in checked["warnings"]] == ["flow.yaml:1:18"]
    for words in (["check", path], ["plan", path], ["run", path]):
        ran = main(*words)
        assert ran.code == 1
        assert "     3 |   a: {text: '{{ nope }}'}\n" in ran.out + ran.err


def test_a_file_that_is_not_utf8(refusal):
    (problem,) = refusal("steps:\n  a: {text: café}\n".encode("latin-1"))
    assert problem.startswith("flow.yaml:2:16: this is not UTF-8")


def test_only_the_part_of_a_long_line_round_the_fault_is_shown(refusal):
    (problem,) = refusal(f"steps:\n  a:\n    text: {'x ' * 5000}{{{{ nope }}}}{' y' * 5000}\n")
    _, shown, mark = problem.split("\n")
    assert (len(shown) < 120, shown[mark.index("^") :].split()[0]) == (True, "nope")


def laughs():
    lines = [f"x-{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 30)]
    return "\n".join(["x-0: &a0 ha", *lines, "steps: {a: {uses: note, with: {x: *a29}}}"])


def deep_by_aliases():
    lines = [f"x-{n}: &a{n} [[[[*a{n - 1}]]]]" for n in range(1, 30)]
    return "\n".join(["x-0: &a0 ha", *lines, "steps: {}"])


@pytest.mark.parametrize(
    ("make", "why"),
    [
        (laughs, "aliases stand for over 4 MiB"),
        (deep_by_aliases, "nested over"),
        (lambda: "steps: " + "[" * 100_000, "nested over"),
        (lambda: "steps: {b: {" * 10_000, "nested over"),
        (lambda: "#" * (33 << 20), "over 32 MiB"),
    ],
)
def test_what_is_past_a_limit_is_refused(make, why, refusal):
    (problem,) = refusal(make().encode())
    assert why in problem


def test_blocks_nest_as_deep_as_frames_do(write, run, refusal):
    def nested(depth):
        opening = "".join(f"steps: {{b{n}: {{" for n in range(depth))
        return f"{opening}steps: {{a: {{text: x}}}}{'}}' * depth}"

    assert run(write(nested(32))).outputs == {"output": "x"}
    assert "nested over 32 deep" in refusal(nested(33))[0]


SAMPLE = {
    **{
        "name": "x",
        "budget": 1,
        "defaults": {"model": "m", "env": {"A": "b"}},
        "wires": ["a -> w"],
    },
    "params": {"p": {"type": "int", "default": 1}},
    "steps": {
        "a": {"agent": "x", "tools": ["Read"], "returns": {"f": ["text"]}, "timeout": "1m"},
        "b": {"for": "a.f", "parallel": 2, "steps": {"c": {"run": "x", "env": {"C": "d"}}}},
        "d": {"uses": "delay", "with": {"ms": 1}, "input": "x", "after": ["a"], "if": "true"},
        "e": {"workflow": {"params": {"q": "r"}, "steps": {"f": {"apply": {"branch": "b"}}}}},
        "w": {"uses": "output", "wired": True},
    },
    "output": {"o": "{{ a }}"},
}
ODD = [None, "", "x", "{{", -1, 1.5, True, [], [[]], [None], {}, {"file": 1}, {"steps": {"z": 1}}]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_no_shape_of_file_gives_a_traceback(seed, write, main):
    rng = random.Random(seed)

    def slots(value):
        for key in range(len(value)) if isinstance(value, list) else value:
            yield value, key
            if isinstance(value[key], dict | list):
                yield from slots(value[key])

    for _ in range(40):
        document = json.loads(json.dumps(SAMPLE))
        holder, key = rng.choice(list(slots(document)))
        holder[key] = rng.choice(ODD)
        checked = main("check", write(json.dumps(document, indent=1)), "--json").json
        assert not [each for each in checked["errors"] if "plugin failed" in each["message"]]


def test_a_located_problem_is_still_a_problem(refusal):
    (problem,) = refusal("steps:\n  a: {text: '{{ nope }}'}")
    assert isinstance(problem, threadle.Problem)
    assert (problem.node, problem.path, problem.location.line) == ("a", "data.text", 2)
