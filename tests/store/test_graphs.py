import json
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.graphs import Flow
from threadle import Refused
from threadle.store.files import locked, write_atomically
from threadle.store.graphs import MAX_FILE_BYTES, GraphStore, read_graph


@pytest.fixture
def store(threadle_home):
    return GraphStore(threadle_home / "graphs")


def named(name, **top):
    return Flow(name=name, **top).prompt("p", "x").document


def test_a_saved_file(store):
    graph_id = store.new_id()
    store.save(graph_id, named("é \ud800", mine=[1], id="other"))
    assert re.fullmatch("[0-9a-f]{8}", graph_id)
    assert store.path(graph_id).read_text().startswith(f'{{\n  "id": "{graph_id}",\n')
    document = store.load(graph_id).document
    assert (document["name"], document["mine"], document["schemaVersion"]) == ("é \ud800", [1], 1)
    assert document["createdAt"] == document["updatedAt"] > 1.7e12
    assert (store.ids(), store.versions(graph_id)) == ([graph_id], [])
    assert store.path(graph_id).stat().st_mode & 0o77 == store.folder.stat().st_mode & 0o77 == 0


def test_the_last_thirty_versions_are_kept(store):
    store.save("g", named("0"))
    created = store.load("g").document["createdAt"]
    for number in range(1, 33):
        store.save("g", named(str(number)))
    versions = store.versions("g")
    assert [read_graph(path).name for path in versions] == [str(n) for n in range(2, 32)]
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d\.\d{3}Z\.json", versions[0].name)
    assert store.load("g").document["createdAt"] == created


def test_amendments_make_no_version_and_none_is_lost(store):
    store.save("g", named("G", count=0))
    updated = store.load("g").document["updatedAt"]

    def count(graph):
        graph.document["count"] += 1

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: store.amend("g", count), range(12)))
    document = store.load("g").document
    assert (document["count"], document["updatedAt"], store.versions("g")) == (12, updated, [])


def test_amending_a_deleted_graph_does_not_bring_it_back(store):
    store.amend("g", lambda graph: graph.document.update(name="x"))
    assert store.ids() == []


def test_an_id_is_never_a_path(store):
    store.save("g", named("G"))
    (store.folder.parent / "outside.json").write_text(json.dumps(named("G")))
    assert [store.has(name) for name in ("g", "../outside", "./g", "")] == [True, *[False] * 3]


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "g.json").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(Refused, match="is over 512 MiB"):
        read_graph(tmp_path / "g.json")


def test_a_link_stays_a_link(tmp_path):
    (tmp_path / "link").symlink_to("real")
    write_atomically(tmp_path / "link", b"new")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "real").read_bytes() == b"new"


def test_a_failed_write_names_the_file_and_leaves_no_draft(tmp_path):
    (tmp_path / "taken").mkdir()
    with pytest.raises(IsADirectoryError) as error:
        write_atomically(tmp_path / "taken", b"new")
    assert [error.value.filename] == [str(path) for path in tmp_path.iterdir()]


def test_a_lock_has_one_holder(tmp_path):
    with locked(tmp_path) as first, locked(tmp_path, wait=False) as second:
        assert (first, second) == (True, False)
    with locked(tmp_path, wait=False) as later:
        assert later
