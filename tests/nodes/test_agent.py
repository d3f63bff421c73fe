from threadle.graph.values import SEPARATOR


def test_prompts_go_first_then_converters_then_the_rest(run, flow, scripted):
    flow.add("d", "data", value="data").prompt("p", "one").prompt("q", "two")
    flow.convert("c", "c({{input}})", "p").agent("a", "d", "c", "q", "p").output("out", "a")
    prompt = SEPARATOR.join(["two", "one", "c(one)", "data"])
    assert run(flow).outputs == {"out": f"<{prompt}>"}
    assert scripted.prompts == [prompt]


def test_no_text_means_no_call(run, flow, scripted):
    result = run(flow.prompt("p", "").agent("a", "p"))
    assert (result.status, result.nodes["a"].status, scripted.prompts) == ("done", "idle", [])


def test_each_agent_starts_fresh_in_the_run_directory(run, flow, scripted, tmp_path):
    run(flow.prompt("p", "x").agent("a", "p").agent("b", "a"), directory=tmp_path)
    assert [(r.session, r.directory) for r in scripted.requests] == [(None, str(tmp_path))] * 2


def test_its_settings_reach_the_provider(run, flow, scripted):
    settings = {"model": "m", "access": "edit", "allowedTools": ["WebFetch"], "name": "reviewer"}
    flow.prompt("p", "x").agent("a", "p", provider="scripted", **settings)
    run(flow, allowed_tools=["Bash(ls:*)", "WebFetch"])
    (request,) = scripted.requests
    assert (request.model, request.access, request.agent) == ("m", "edit", "reviewer")
    assert request.allowed_tools == ("WebFetch", "Bash(ls:*)")


def test_ignoring_local_markdown_runs_it_in_an_empty_folder(run, flow, scripted, project):
    (project / "CLAUDE.md").write_text("rules")
    scripted.script = lambda request, emit: str(list((project / request.directory).iterdir()))
    flow.prompt("p", "x").agent("a", "p", ignoreLocalMarkdown=True).output("out", "a")
    assert run(flow).outputs == {"out": "[]"}
