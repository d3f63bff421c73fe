import pytest

from threadle import Refused, StepError
from threadle.graph import templates
from threadle.graph.evaluation import Absent, check_syntax, evaluate, field_of

VALUES = {"o": {"items": [1, 2], "none": None}, "l": [1, 0], "t": "1", "long": "x" * 1_000_000}
VALUES["f"] = [{"n": 3, "ok": True, "at": {"line": 2}}, {"n": 1, "ok": False}]


def value_of(source):
    def lookup(reference):
        name, *fields = reference.path
        return field_of(VALUES.get(name, Absent(f"{name} was skipped")), fields)

    (expression,) = templates.split(f"{{{{ {source} }}}}")
    check_syntax(expression)
    return evaluate(expression, lookup)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("o.items", [1, 2]),
        ("o['items'][l[0]] + l.0", 3),
        ("o.none", None),
        ("gone.a[l[0]].b | default(3)", 3),
        ("gone is defined and gone > 1", False),
        ("l[5] is not defined", True),
        ("t | int == 1 and 0 < 1 < 2 and 3 not in l", True),
        ("['a' if false, 'b' if true]", ["", "b"]),
        ("'a\\n \\r\\n b\\r\\n' | lines", ["a", " b"]),
        ("{'a': {'b': '}}'}}", {"a": {"b": "}}"}}),
        ("t.startswith('1')", True),
        ("l | join(d='<')", "1<0"),
        ("range(2) | list", [0, 1]),
        ("'a' ~ true ~ l ~ o.none ~ 1 + 1 == 'atrue[1,0]null2'", True),
        ("[f[1], false] | join(' ')", '{"n":1,"ok":false} false'),
        (
            "[f[1] | trim, true | string, '%s %d' | format(true, 2)]",
            ['{"n":1,"ok":false}', "true", "true 2"],
        ),
        ("f | selectattr('n', '>', l[0]) | map(attribute='at.line') | list", [2]),
        ("f | selectattr('at', 'defined') | join(',', attribute='ok')", "true"),
        ("f | map(attribute='at', default=0) | last", 0),
        ("f | sort(attribute='n') | rejectattr('ok') | length", 1),
        ("['False' | bool, l | bool]", [False, True]),
        ("long | truncate(9) | length", 9),
    ],
)
def test_an_expression_gives_json(source, expected):
    assert value_of(source) == expected


@pytest.mark.parametrize(
    ("source", "why"),
    [
        ("gone | length", "gone was skipped"),
        ("(l | first).x", "no such field"),
        ("o.items[2]", "has no element 2"),
        ("t == 1", "compares text"),
        ("2 > t", "compares a number"),
        ("t in l", "compares text"),
        ("l < 1", "has no meaning"),
        ("l != ''", "compares a list"),
        ("f | selectattr('n', 'eq', '3') | list", "compares a number"),
        ("l | reject('in', ['1']) | list", "compares a number"),
        ("f | selectattr('okay') | list", 'no field "okay"'),
        ("f | map(attribute='at.line') | list", 'no field "at.line"'),
        ("(f | first).x | join", "no such field"),
        ("t | join(',')", "join takes a list"),
        ("'no' | bool", "is no bool"),
        ("l | lines", "lines takes text"),
        ("1 / 0", "unable to calculate"),
        ("'x' * 10**9", "makes too much"),
        ("[long] * 1000 == []", "makes too much"),
        ("range(99999) | select('in', range(99999) | list) | list", "takes too long"),
    ],
)
def test_an_expression_with_no_value_fails(source, why):
    with pytest.raises(StepError, match=why):
        value_of(source)


@pytest.mark.parametrize(
    ("source", "offset"),
    [
        ("l.append(1)", 5),
        ("o['clear']()", 13),
        ("debug()", 3),
        ("l | attr('x')", 7),
        ("a && b", 5),
        ("t is eq 1", 8),
        ("'é' ~ +", 9),
        ("(" * 40, 18),
        ("a)", 4),
        ("", 0),
        ("1 + " * 5000, 2),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_is_no_expression_is_refused_at_its_offset(source, offset):
    with pytest.raises(Refused) as refusal:
        value_of(source)
    assert refusal.value.problems[0].offset == offset


def test_references_know_their_places():
    text = "é {{ a.b[0] | default(c) }} {{param:x-y}} ${{ no }} {{input}}"
    _, first, _, second, rest = templates.split(text, ("input",))
    assert [(each.path, each.starts, each.guarded) for each in first.references] == [
        (("a", "b", 0), (5, 7, 9), True),
        (("c",), (22,), False),
    ]
    assert (first.path, second.path, rest) == ((), ("params", "x-y"), " ${{ no }} {{input}}")
