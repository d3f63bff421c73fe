"""What one edit on the canvas does to the lines of a YAML file."""

import textwrap

import pytest

from tests.round_trip.files import FIX, Opened
from threadle import Conflict, Refused
from threadle_web.workflow_files.editing import open_file


@pytest.fixture
def fix(threadle_app):
    return Opened(threadle_app, "fix.yaml", FIX)


@pytest.fixture
def opened(threadle_app):
    return lambda text: Opened(threadle_app, "own.yaml", textwrap.dedent(text).lstrip("\n"))


def changed(old, new):
    assert FIX.count(old) == 1
    return FIX.replace(old, new)


def test_a_save_with_no_edit_leaves_the_file_alone(fix):
    before = fix.file.stat()
    assert fix.save() == FIX
    assert fix.file.stat().st_ino == before.st_ino


@pytest.mark.parametrize(
    ("step", "key", "value", "old", "new"),
    [
        ("triage", "model", "opus", "haiku  # cheap", "opus  # cheap"),
        ("triage", "model", "3.10", "haiku  # cheap", '"3.10"  # cheap'),
        ("triage", "model", None, "model: haiku  # cheap", "# cheap"),
        ("triage", "prompt", 'A "bug"?', FIX.split("agent: ")[1].split("\n")[0], r'"A \"bug\"?"'),
        ("test", "line", "it's {{ x }}", "'{{ params.test }}'", "'it''s {{ x }}'"),
        ("review", "question", "Keep: it? #1", "Keep this fix?", '"Keep: it? #1"'),
        ("review", "question", "A\nB\n", "Keep this fix?", f"|\n{' ' * 14}A\n{' ' * 14}B"),
        ("fix", "prompt", "Mend {{ ticket.body }}\n{{ feedback }}\n", "Fix this bug:", "Mend"),
        ("fix", "model", "opus", "access: edit", f"model: opus\n{' ' * 12}access: edit"),
        ("land", "branch", "b", '"fix/{{ params.issue }}"', '"b"'),
        ("land", "branch", None, 'branch: "fix/{{ params.issue }}", ', ""),
        ("ticket", "returns", {"title": "text", "n": "int"}, "body: text}", "n: int}"),
    ],
)
def test_a_value_changes_in_its_own_style(fix, step, key, value, old, new):
    fix.node(step)["data"][key] = value
    if value is None:
        del fix.node(step)["data"][key]
    assert fix.save() == changed(old, new)


def test_a_wrapped_text_keeps_its_line_breaks(opened):
    file = opened("""
        steps:
          a:
            text: >  # folded
              One two three
              four five.
          b:
            text: six seven
              eight
        """)
    before = file.text
    file.node("a")["data"]["text"] = "One two three four and five.\n"
    file.node("b")["data"]["text"] = "6 seven eight"
    assert file.save() == before.replace("four five", "four and five").replace("six", "6")


def test_a_renamed_step_keeps_its_lines(fix):
    fix.node("rounds")["id"] = "tries"
    for node in fix.graph["nodes"]:
        if node.get("subOf") == "rounds":
            node["subOf"] = "tries"
    assert fix.save() == changed("rounds:", "tries:")


def test_a_step_takes_its_comments_into_a_block(fix):
    nodes = fix.graph["nodes"]
    nodes.insert(2, nodes.pop(0) | {"subOf": "repair"})
    lines = FIX[FIX.index("  # Ask") : FIX.index("\n  triage:")]
    inside = textwrap.indent(lines, "    ") + "      rounds:"
    assert fix.save() == changed(lines + "\n", "").replace("      rounds:", inside)


def test_a_new_step_is_spaced_like_the_others_and_takes_the_defaults(fix):
    new = {"id": "agent", "type": "agent-def", "flow": {}, "data": {"prompt": "Plan."}}
    fix.graph["nodes"].insert(1, new | {"position": {"x": 5, "y": 5}})
    assert fix.save() == changed("  triage:\n", "  agent:\n    agent: Plan.\n\n  triage:\n")
    assert fix.node("agent")["data"]["isolation"] == "worktree"
    xs = [fix.node(step)["position"]["x"] for step in ("ticket", "agent", "triage")]
    assert xs == sorted(set(xs)), "it falls in line"


def test_a_removed_step_leaves_its_comments(fix):
    del fix.graph["nodes"][0]
    step = FIX[FIX.index("  ticket:") : FIX.index("\n  triage:")]
    assert fix.save() == changed(step, "")


def test_a_narrower_access_than_the_default_is_written_out(opened):
    file = opened("defaults: {access: edit}\nsteps:\n  a:\n    agent: Hi\n    model: haiku\n")
    file.node("a")["data"]["access"] = "read"
    del file.node("a")["data"]["model"]
    assert file.save().endswith("    agent: Hi\n    access: read\n")


def test_an_edit_of_an_anchor_does_not_reach_its_aliases(opened):
    file = opened("""
        steps:
          a: &base
            agent: &ask Hi
            model: haiku
          b:
            <<: *base
            label: B
          c: {text: *ask}
        """)
    file.node("a")["data"].update(model="opus", prompt="Ho")
    assert "&ask Ho" in file.save()
    assert [file.node("b")["data"][key] for key in ("prompt", "model")] == ["Hi", "haiku"]
    assert file.node("c")["data"]["text"] == "Hi"


def test_a_step_that_is_written_the_long_way_can_be_edited(opened):
    file = opened("steps:\n  a:\n    uses: prompt  # why not\n    with: {text: Hi}\n")
    file.node("a")["data"]["text"] = "Ho"
    assert "# why not" in file.save()
    assert file.node("a")["data"]["text"] == "Ho"


def test_an_edit_that_would_break_the_file_is_refused(opened):
    file = opened("steps:\n  a: {text: &hi Hi}\n  b: {text: *hi}\n")
    del file.graph["nodes"][0]
    with pytest.raises(Refused, match="Undo"):
        file.save()
    assert file.file.read_text() == file.text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_the_encoding_the_line_ends_and_the_mode_stay(threadle_app, encoding):
    def content(text):
        return ("\ufeff" + text.rstrip().replace("\n", "\r\n")).encode(encoding)

    file = Opened(threadle_app, "Fix.YML", content(FIX))
    file.file.chmod(0o664)
    file.node("fix")["data"]["prompt"] += "Ünë 🙂\n"
    file.node("triage")["flow"]["after"] = []
    file.save()
    wanted = changed("{{ feedback }}\n", f"{{{{ feedback }}}}\n{' ' * 14}Ünë 🙂\n")
    wanted = wanted.replace("  triage:\n", "  triage:\n    after: []\n")
    assert file.file.read_bytes() == content(wanted)
    assert file.file.stat().st_mode & 0o777 == 0o664


def test_a_move_is_kept_apart_and_a_block_is_laid_out_round_its_steps(fix, threadle_app):
    automatic = {node["id"]: node["position"] for node in fix.graph["nodes"]}
    order = ["ticket", "triage", "repair", "rounds", "fix", "test", "review", "land"]
    assert sorted(automatic, key=lambda step: automatic[step]["x"]) == order
    fix.node("triage")["position"] = {"x": 7, "y": 400}
    fix.node("rounds")["data"]["collapsed"] = True
    assert fix.save() == FIX
    again = {node["id"]: node for node in open_file(threadle_app, fix.file)["graph"]["nodes"]}
    assert again["triage"]["position"] == {"x": 7, "y": 400}
    assert again["rounds"]["data"]["collapsed"] is True
    fix.node("triage")["position"] = automatic["triage"]
    del fix.node("rounds")["data"]["collapsed"]
    fix.save()
    assert list((threadle_app.home / "layouts").iterdir()) == []


def test_steps_that_run_side_by_side_share_a_column(opened):
    file = opened("""
        steps:
          a: {text: A}
          b: {text: "{{ a }}", after: []}
          c: {text: C, after: [a]}
          d: {text: D}
        """)
    a, b, c, d = (node["position"] for node in file.graph["nodes"])
    assert a["x"] < b["x"] == c["x"] < d["x"]
    assert b["y"] < c["y"]


def test_a_file_that_has_changed_or_has_errors_is_not_written(fix, threadle_app):
    fix.file.write_text(broken := changed("model: haiku", "modle: haiku"))
    fix.graph["name"] = "Other"
    with pytest.raises(Conflict):
        fix.save()
    seen = open_file(threadle_app, fix.file)
    assert (seen["graph"], [each["line"] for each in seen["problems"]]) == (None, [17])
    fix.revision = seen["revision"]
    with pytest.raises(Refused, match="modle"):
        fix.save()
    assert fix.file.read_text() == broken
