import pytest

from threadle import Session, Value, canonical_text
from threadle.graph.value_types import js_trim, utf16_length


@pytest.mark.parametrize(
    ("value_type", "text", "expected"),
    [
        ("text", " a \n", " a \n"),
        ("int", " +007\n", "+007"),
        ("float", "1.0", "1"),
        ("float", "1e3", "1000"),
        ("float", ".5", "0.5"),
        ("float", "5.", "5"),
        ("float", "0x10", "16"),
        ("float", "-0", "0"),
        ("float", "0.000001", "0.000001"),
        ("float", "0.0000001", "1e-7"),
        ("float", "1e20", "100000000000000000000"),
        ("float", "1.5e21", "1.5e+21"),
        ("bool", " TRUE ", "true"),
        ("bool", "1", "true"),
        ("bool", "0", "false"),
        ("json", '{ "a": [1.0, "é"] }', '{"a":[1,"é"]}'),
        (
            "json",
            '[0.00001, 1e-7, 1e20, "1e-05\\" 1e-05"]',
            f'[0.00001,1e-7,{10**20},"1e-05\\" 1e-05"]',
        ),
        ("json", "Here:\n```json\n[1, 2]\n```\n```\n3\n```", "[1,2]"),
        ("json", "```\nnull\n```", "null"),
        ("json", '{"code": "```py\\nx\\n```"}', '{"code":"```py\\nx\\n```"}'),
    ],
)
def test_canonical_form(value_type, text, expected):
    assert canonical_text(text, value_type) == expected


@pytest.mark.parametrize(
    ("value_type", "texts", "message"),
    [
        ("int", ["", "1.0", "1_000", "٣", "1e3"], 'not an int: "{}"'),
        ("float", ["", "nan", "Infinity", "1e999", "1_0", "1,5", "-0x1"], 'not a float: "{}"'),
        ("bool", ["", "yes"], 'not a bool (true/false/1/0): "{}"'),
        ("json", ["", "{a: 1}", "NaN", "```\n{\n```"], "not valid JSON: "),
    ],
)
def test_refusals(value_type, texts, message):
    for text in texts:
        with pytest.raises(ValueError, match=r"^not ") as error:
            canonical_text(text, value_type)
        assert str(error.value).startswith(message.format(text))


def test_an_error_quotes_forty_characters():
    with pytest.raises(ValueError, match=r'^not an int: "x{40}"$'):
        canonical_text("x" * 100, "int")


def test_length_and_whitespace_are_javascripts():
    assert [utf16_length(text) for text in ("ab", "é", "😀", "\ud800")] == [2, 1, 2, 1]
    assert js_trim("\ufeff\xa0 a\u2028") == "a"
    assert js_trim("\x1ca\x85") == "\x1ca\x85"


def test_a_value_survives_json():
    item = Value("a", session=Session("p", "s", 3), attachments={"git": {"branch": "b"}})
    value = Value("", (item, Value()), True, ports={"pass": ""})
    assert Value.from_json(value.to_json()) == value
