import json
import random

import pytest

from threadle.graph.json_file import MAX_NESTING, parse_json_file, version_problem


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('{"a": {"b": 1},\n "\\u0061" : 2}', 'line 2, column 2: "\\u0061" is given twice'),
        ('{"a": "NaN",\n"b": NaN}', "line 2, column 6: NaN is not"),
        ("[1,\n-Infinity]", "line 2, column 1: -Infinity is not"),
        ("[1e999]", "column 2: the number 1e999 is too large"),
        (f"[{'1' * 5000}]", "column 2: the number 1111"),
        ('{"a":\xa01}', "invisible character U+00A0"),
        ('{"a": "one\ntwo"}', r"write a line break as \n"),
        (r'{"a": "C:\Users"}', r"write a backslash as \\"),
        ('{"a": True}', "true, false and null"),
        ('{"a": [1\n', "ends too soon"),
        ('{\n<<<<<<< HEAD\n"a": 1}', "line 2, column 1: resolve this merge conflict"),
        ("[" * 101 + "]" * 101, "column 101: it is nested too deeply"),
        ('{"a":' * 100_000, "column 501: it is nested too deeply"),
    ],
    ids=lambda value: value[:20],
)
def test_a_fault_is_named_with_its_place(text, expected):
    with pytest.raises(ValueError, match="line") as refusal:
        parse_json_file(text.encode())
    assert expected in str(refusal.value)


def test_another_programs_file_may_repeat_a_key():
    assert parse_json_file('{"a": 1, "a": 2}', last_key_wins=True) == {"a": 2}


def test_no_text_is_taken_for_structure():
    rng = random.Random(1)

    def text():
        return "".join(rng.choices('"\\[]{}:, é\u225b\ud800', k=rng.randrange(6)))

    def value(depth):
        if not depth:
            return text()
        inner = [value(depth - 1), *(value(min(depth - 1, 1)) for _ in range(depth < 4))]
        return inner if rng.random() < 0.5 else {text() + str(n): v for n, v in enumerate(inner)}

    for depth in [*(rng.randrange(6) for _ in range(500)), MAX_NESTING]:
        written = json.dumps(document := value(depth), ensure_ascii=rng.random() < 0.5)
        encoding = rng.choice(["utf-8", "utf-8-sig", "utf-16"])
        assert parse_json_file(written.encode(encoding, "surrogatepass")) == document


@pytest.mark.parametrize("version", ["1", True, None, 0])
def test_what_is_no_version_is_not_called_newer(version):
    assert version_problem({"schemaVersion": version}, 1).startswith("schemaVersion: must be 1")
