import pytest

from threadle import canonical_text

OLD, NEW = '{"verdict":"pass"}', '{"verdict":"fail"}'


def fence(text, info="json", mark="```"):
    return f"{mark}{info}\n{text}\n{mark}\n"


@pytest.mark.parametrize(
    "text",
    [
        fence(NEW, "JSON title=x").replace("\n", "\r\n"),
        fence(NEW, mark="~~~"),
        fence("x = {'a': 1}", "python") + fence(NEW),
        fence("2 passed", "") + fence(NEW, ""),
        fence(fence(OLD), "markdown", "````") + fence(NEW),
        f"> ```json\n> {OLD}\n> ```\n\nThat is wrong.\n{fence(NEW)}",
        f"Wrap it in ``` as in [1], for a string[] or `{{}}` too:\n{fence(NEW)}",
        f"1. My answer:\n\n   ```json\n   {NEW}\n   ```",
        f"Answer:\n\n    ```json\n    {NEW}\n    ```",
        f"<answer>\n{fence(NEW)}</answer>",
        fence(NEW) + "Again:\n" + fence('{ "verdict": "fail" }'),
        f'It reads {{"port": 1}}.\n{fence(NEW)}',
        f"As {{verdict: string}}, for {{port: 1}}:\n{fence(NEW)}My verdict: it fails.",
        fence(NEW) + fence("on: push", "yaml") + fence("{port: 1}", "js"),
        f"```json\n{NEW}",
        f"```json{NEW}```",
        f"Here: ```json\n{NEW}\n``` Done.",
        f"```json\n{NEW}```\nDone.",
    ],
)
def test_the_one_value_is_found(text):
    assert canonical_text(text, "json") == NEW


def test_a_fence_in_a_string_does_not_end_the_block():
    value = '{"fix":"```py\\nx\\n```"}'
    assert canonical_text(f"Here:\n{fence(value)}", "json") == value


@pytest.mark.parametrize(
    "rest",
    [
        fence(NEW),
        fence(NEW, ""),
        fence(NEW, "javascript"),
        fence('{"verdict": fail}'),
        '```json\n{"verd',
        f"Mine is {NEW}, sadly.",
        'Mine is {verdict: "fail"}, sadly.',
        "{'verdict': 'fail'}",
        "{“verdict”: “fail”}",
        fence("{verdict: 'fail'}", ""),
        fence(f"{NEW} // mine", "js"),
        fence('{"verdict": "fail", "fix": "a\nb"}', "text"),
        f"Mine: ```json\n{NEW}\n```",
    ],
)
@pytest.mark.parametrize("first", [fence(OLD), f"It said ```json\n{OLD}\n```\n"])
def test_rival_values_fail(first, rest):
    with pytest.raises(ValueError, match=r"ambiguous.*pass.*verd"):
        canonical_text(f"{first}That is wrong.\n{rest}", "json")


def test_a_correction_in_yaml_is_a_rival():
    with pytest.raises(ValueError, match="ambiguous"):
        canonical_text(fence(OLD) + "No:\n" + fence("verdict: fail", "yaml"), "json")


@pytest.mark.parametrize(
    "text", [f"> ```json\n> {OLD}\n> ```\n\nNo.", fence(fence(OLD), "md", "````"), f"See {OLD}."]
)
def test_a_quoted_value_is_no_answer(text):
    with pytest.raises(ValueError, match="not valid JSON"):
        canonical_text(text, "json")
