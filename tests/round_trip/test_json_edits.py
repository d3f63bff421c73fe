"""What one edit on the canvas does to the lines of a JSON file."""

import pytest

from tests.round_trip.files import Opened

PLAIN = """\
{
    "name": "Caf\\u00e9",   "x-ratio": 1.50,
    "nodes": [
        {"id": "p", "type": "prompt", "data": {"text": "hi"}},

        {"id": "o", "type": "output"}
    ],
    "edges": [{"source": "p", "target": "o"}]
}"""
PLACED = PLAIN.replace('"prompt", ', '"prompt", "position": {"x": 0, "y": 0}, ')


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_only_the_edited_value_and_the_new_node_change(threadle_app, encoding):
    def content(text):
        return text.replace("\n", "\r\n").encode(encoding)

    file = Opened(threadle_app, "plain.json", content(PLAIN))
    file.node("p")["data"]["text"] = "hé"
    file.graph["nodes"].append({"id": "q", "type": "output", "position": {"x": 9, "y": 9}})
    file.save()
    wanted = PLAIN.replace('"hi"', '"hé"')
    wanted = wanted.replace('"output"}', '"output"},\n        {"id": "q", "type": "output"}')
    assert file.file.read_bytes() == content(wanted)
    assert file.node("q")["position"] == {"x": 9, "y": 9}


def test_a_move_goes_into_a_file_only_if_that_has_positions(threadle_app):
    plain, placed = Opened(threadle_app, "a.json", PLAIN), Opened(threadle_app, "b.json", PLACED)
    for file in (plain, placed):
        file.node("p")["position"]["x"] = 40
    assert plain.save() == PLAIN
    assert plain.node("p")["position"]["x"] == 40
    assert placed.save() == PLACED.replace('"x": 0', '"x": 40')
