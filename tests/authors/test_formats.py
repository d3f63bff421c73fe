import json
import types

import pytest

import threadle
from threadle.actions.targets import project_target, project_workflows


def _notes(content):
    return dict(line.split("=") for line in content.decode().splitlines() if "=" in line)


def _load(app, file):
    notes = _notes(file.content)
    if file.entry is None and len(notes) > 1:
        raise threadle.Refused("name one")
    name = file.entry or next(iter(notes))
    nodes = [
        {"id": "note", "type": "prompt", "data": {"text": notes[name]}},
        {"id": "out", "type": "output"},
    ]
    edges = [{"source": "note", "target": "out"}]
    return threadle.Loaded({"name": name, "nodes": nodes, "edges": edges})


@pytest.fixture
def app(threadle_home):
    @threadle.hookimpl
    def threadle_formats():
        return [
            threadle.WorkflowFormat("notes", (".notes",), _load, entries=lambda c: [*_notes(c)])
        ]

    plugin = types.SimpleNamespace(threadle_formats=threadle_formats)
    return threadle.App(threadle_home, threadle.Registry({"notes": plugin}))


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / ".threadle/workflows").mkdir(parents=True)
    (folder / "one.notes").write_text("only=1")
    (folder / "two.notes").write_text("a=2\nb=3")
    (folder / "none.notes").write_text("")
    return folder


def test_a_file_with_several_workflows_runs_the_one_that_is_named(app, folder):
    runs = [threadle.run(f"{folder}/two.notes:{name}", app=app) for name in "ab"]
    assert [run.outputs for run in runs] == [{"out": "2"}, {"out": "3"}]
    assert runs[0].graph_id != runs[1].graph_id


def test_a_link_may_name_an_entry(app, folder, flow):
    for name in "ab":
        flow.add(name, "group", graphFile=f"two.notes:{name}")
    assert threadle.run(flow.save(folder / "both.json"), app=app).outputs == {
        "a/out": "2",
        "b/out": "3",
    }


def test_a_resume_reads_the_same_entry_again(app, folder):
    job = threadle.run(f"{folder}/two.notes:b", app=app).job_id
    (folder / "two.notes").write_text("a=2\nb=4")
    assert threadle.resume(job, app=app).outputs == {"out": "4"}


def test_each_listed_name_finds_its_workflow(app, folder, tmp_path):
    listed = project_workflows(app, str(tmp_path))
    assert list(listed) == ["one", "two:a", "two:b"]
    for name, title in zip(listed, ["only", "a", "b"], strict=True):
        assert threadle.find_target(app, name, str(tmp_path)).graph.name == title
        assert project_target(app, name, listed[name]).graph.name == title


def test_files_that_share_a_name_need_their_suffixes(app, folder, tmp_path):
    (folder / "one.json").write_text(json.dumps({"name": "json", "nodes": [], "edges": []}))
    assert {"one.json", "one.notes"} <= project_workflows(app, str(tmp_path)).keys()
    assert threadle.find_target(app, "one.json", str(tmp_path)).graph.name == "json"
    with pytest.raises(threadle.Refused, match=r"may mean .*one\.json and .*one\.notes"):
        threadle.find_target(app, "one", str(tmp_path))
