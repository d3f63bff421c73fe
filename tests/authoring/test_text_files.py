import json
import os
from pathlib import Path

import pytest

from tests.graphs import Flow
from threadle import Refused


def reading(name, **data):
    return Flow().add("p", "prompt", textFile=name, **data).output("out", "p")


@pytest.mark.parametrize(
    "content", ["é {{param:x}}\nb", "é {{param:x}}\nb \n \n", "\ufeffé {{param:x}}\r\nb\r\n"]
)
def test_it_reads_as_editors_save(run, write, content):
    write("flows/text/p.md", content)
    target = write("flows/flow.json", reading("text/p.md"))
    assert run(target, params={"x": "1"}).outputs == {"out": "é 1\nb"}


@pytest.mark.parametrize(
    ("content", "why"),
    [
        ("é".encode("cp1252"), "byte 0 is not UTF-8"),
        ("hi".encode("utf-16"), "is not UTF-8"),
        ("hi".encode("utf-16-le"), "is not UTF-8"),
        (b" \n", "is empty"),
    ],
)
def test_bad_content(run, write, content, why):
    write("p.md", content)
    with pytest.raises(Refused, match=f'node "p": data.textFile: "p.md".* {why}'):
        run(write("flow.json", reading("p.md")))


@pytest.mark.parametrize(
    ("name", "why"),
    [
        ("../home/secret", "leads outside"),
        ("link", "leads outside"),
        ("~/secret", "must be relative"),
        ("/secret", "must be relative"),
        ("P.MDX", 'did you mean "p.md"'),
        ("pipe", "there is no file"),
        (".", "there is no file"),
        ("x" * 999, "there is no file"),
        ("a\0b", "must be a file's path"),
        (["p.md"], "must be a file's path"),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_bad_paths(run, write, name, why):
    write("../home/secret", "secret")
    write("p.md", "text")
    Path("link").symlink_to("../home/secret")
    os.mkfifo("pipe")
    with pytest.raises(Refused, match=why):
        run(write("flow.json", reading(name)))


def test_the_project_and_the_graphs_folder_are_both_in_reach(run, write):
    write("docs/p.md", "project")
    assert run(write("flows/f.json", reading("../docs/p.md"))).outputs == {"out": "project"}
    write("../away/p.md", "own")
    assert run(write("../away/f.json", reading("p.md"))).outputs == {"out": "own"}


def test_text_and_file_together_and_a_saved_graph_are_refused(run, write, threadle_app):
    write("p.md", "text")
    with pytest.raises(Refused, match="both text and textFile"):
        run(reading("p.md", text="other"))
    threadle_app.graphs.save("g", reading("p.md").document)
    with pytest.raises(Refused, match="needs a graph file"):
        run("g")


def test_copies_hold_the_text(main, write, saved):
    write("p.md", "text")
    assert 'node "p" reads p.md' in main("run", write("flow.json", reading("p.md"))).out
    main("import", "flow.json")
    documents = [*saved().values(), main("export", "flow.json", "-").json]
    assert [document["nodes"][0]["data"]["text"] for document in documents] == ["text"] * 3
    assert "textFile" not in json.dumps(documents)


def test_an_edit_is_an_edit_of_that_node_alone(main, write, scripted):
    flow = Flow().add("p", "prompt", textFile="p.md").agent("a", "p")
    write("flow.json", flow.prompt("q", "fixed").agent("b", "q"))
    for text in ("one", "two"):
        write("p.md", text)
        job = main("run", "flow.json", "--reuse", "--json").json["jobId"]
    write("p.md", "three")
    main("resume", job)
    assert sorted(scripted.prompts) == ["fixed", "one", "three", "two"]


def test_a_hidden_file_goes_to_no_agent_unasked(main, write, scripted, saved):
    write(".env", "KEY=1")
    Path("plain.md").symlink_to(".env")
    write("flow.json", Flow().add("p", "prompt", textFile="plain.md").agent("a", "p"))
    for command in ("run", "import"):
        code, _, err = main(command, "flow.json")
        assert (code, "/.env" in err) == (1, True)
    assert (scripted.requests, saved()) == ([], {})
    assert main("run", "flow.json", "--accept-imported").code == 0
