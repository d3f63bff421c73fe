import pytest

from threadle import Refused
from threadle.sdk.front_matter import FrontMatter
from threadle_skills.invocation import is_manual, with_manual

KEY = "disable-model-invocation"


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("Use when: a diff is ready", "Use when: a diff is ready"),
        ('"Quoted: yes" # why', "Quoted: yes"),
        ('"Tidy" the code', '"Tidy" the code'),
        (">-\n  Two\n  lines: folded", "Two lines: folded"),
        ("\n  Below\n  the key", "Below the key"),
        ("[WIP]", "[WIP]"),
        ("no", "no"),
        ("2024-13-45", "2024-13-45"),
        ('"\\UFFFFFFFF"', '"\\UFFFFFFFF"'),
        ("[" * 2000, "[" * 2000),
    ],
    ids=lambda text: text[:20],
)
def test_descriptions(written, read):
    front = FrontMatter.of(f"\n--- \ndescription: {written}\n{KEY}: True # mine\n---\nBody\n---\n")
    assert (front.text("description"), is_manual(front), front.body) == (read, True, "Body\n---\n")


@pytest.mark.parametrize(
    "written",
    [
        "Read, Bash(git log:*)",
        "Read Bash(git log:*)",
        '[Read, "Bash(git log:*)"]',
        "\n- Read\n- Bash(git log:*)",
    ],
)
def test_tool_lists(written):
    front = FrontMatter.of(f"---\nallowed-tools: {written}\nname: x\n---\n")
    assert front.words("allowed-tools") == ["Read", "Bash(git log:*)"]


@pytest.mark.parametrize("bom", ["", "\ufeff"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("auto", "manual"),
    [
        ("---\n# c\nname:  'a' \n---\nB", f"---\n# c\nname:  'a' \n{KEY}: true\n---\nB"),
        (f"---\nd: a: b\n---\n{KEY}: no\n", f"---\nd: a: b\n{KEY}: true\n---\n{KEY}: no\n"),
        (f"---\nm:\n  {KEY}: x\n---\n", f"---\nm:\n  {KEY}: x\n{KEY}: true\n---\n"),
        ("Only text\n", f"---\n{KEY}: true\n---\nOnly text\n"),
    ],
)
def test_toggling_there_and_back(bom, newline, auto, manual):
    auto, manual = (bom + text.replace("\n", newline) for text in (auto, manual))
    assert with_manual(auto, True, "f") == manual == with_manual(manual, True, "f")
    assert with_manual(manual, False, "f") == auto == with_manual(auto, False, "f")


def test_a_line_that_is_there_keeps_its_place_and_comment():
    text = f"---\n{KEY}: false  # ask first\nname: a\n---\n"
    assert with_manual(text, True, "f") == text.replace("false", "true")


@pytest.mark.parametrize(
    "text", ["---\nname: a\nBody", "---\n{name: a}\n---\n", "---\n a: b\n---\n"]
)
def test_what_an_edit_would_break_is_refused(text):
    with pytest.raises(Refused, match="front matter"):
        with_manual(text, True, "f")
