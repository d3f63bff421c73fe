import random
import shlex

import pytest

from threadle import Refused
from threadle_nodes.commands.config import CommandConfig
from threadle_nodes.commands.words import Command


def words(line, value="VALUE"):
    return Command.of(CommandConfig(line=line), True).arguments(lambda _: value, "", False)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("a  b\tc\n", ["a", "b", "c"]),
        ("\na \\\n  b", ["a", "b"]),
        ("a '' \"\"", ["a", "", ""]),
        ("a '|' \"$HOME *\" \\;", ["a", "|", "$HOME *", ";"]),
        ("a HEAD~2 a#b '~' \\#", ["a", "HEAD~2", "a#b", "~", "#"]),
        ("a {{ x }}", ["a", "x y; z"]),
        ("a --to={{ x }}.txt", ["a", "--to=x y; z.txt"]),
        ("a \"fix: {{ x }}\" '{{ x }}'", ["a", "fix: x y; z", "x y; z"]),
        ('a {{ x | default("it\'s }} > $") }} b', ["a", "x y; z", "b"]),
    ],
)
def test_words(line, expected):
    assert words(line, "x y; z") == expected


def test_plain_lines_split_as_in_a_shell():
    chance = random.Random(5)
    for _ in range(3000):
        line = "p " + "".join(chance.choices("ab  '\"\\=é", k=chance.randrange(10))) + "z"
        try:
            expected = shlex.split(line)
        except ValueError:
            with pytest.raises(Refused, match="is never closed"):
                words(line)
        else:
            assert words(line) == expected, line


@pytest.mark.parametrize(
    "syntax", ["|", "||", "&&", "&", ";", "<", ">", "*", "$", "`", "\n", "~", "#"]
)
def test_shell_syntax_is_refused_where_it_stands(syntax):
    with pytest.raises(Refused, match="`shell`") as caught:
        words(f"a {{{{ x }}}} {syntax}b")
    assert (caught.value.problems[0].path, caught.value.problems[0].offset) == ("data.line", 10)


@pytest.mark.parametrize(
    ("line", "value", "why"),
    [
        ("CI=1 make", "", "Put that in `env`"),
        ("  ", "", "must begin with a program"),
        ("rm {{ x }}", "-rf", '"-rf" would be taken for an option'),
        ("rm {{ x }}{{ x }}", "-", "would be taken for an option"),
        ("sh -c 'echo {{ x }}'", "a", "would run as code"),
        ("{{ x }} a", "rm", "only a param can name the program"),
        ("env {{ x }}", "rm", "only a param can name the program"),
        ("{{ params.test }}", "a | b", "no shell reads it"),
        ("a {{ x }}", "\0", "NUL"),
    ],
)
def test_refusals(line, value, why):
    with pytest.raises(Refused, match=why):
        words(line, value)


def test_a_value_may_begin_with_a_dash_where_it_is_no_option():
    assert words("grep --regexp={{ x }} -- {{ x }}", "-v") == ["grep", "--regexp=-v", "--", "-v"]


def test_only_a_first_word_that_is_just_a_param_is_split():
    assert words("{{ params.t }} {{ params.t }}", "a 'b c'") == ["a", "b c", "a 'b c'"]
    assert words("./{{ params.t }}", "a b") == ["./a b"]
