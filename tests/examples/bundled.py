"""The bundled graphs, as the tests see them."""

from threadle import App
from threadle.actions.formats import read_workflow
from threadle_examples import threadle_catalog

ENTRIES = {entry.id: entry for entry in threadle_catalog()}

# id: (agent calls when all goes well, the outputs that get a value)
WITH_AGENTS = {
    "diff-review-panel": (4, ["review"]),
    "repo-brief": (4, ["brief"]),
    "best-of-n": (4, ["answer"]),
    "test-triage": (1, ["triage"]),
    "one-shot-agent": (1, ["answer"]),
    "spend-tripwire": (2, ["example", "explanation"]),
    "plan-implement-review": (3, ["verdict"]),
    "ply-fan-knot": (2, ["language"]),
    "iterator-agent": (3, ["answers"]),
    "iterator-parallel": (3, ["answers"]),
    "agent-err-fallback": (1, ["trace"]),
    "expert-guarded-fan": (2, ["study"]),
}
# The same, for those that read a session or a skill.
WITH_CONTEXT = {
    "second-opinion": (2, ["opinion"]),
    "handover-brief": (1, ["brief"]),
    "wait-idle-gate": (0, ["reply"]),
    "cross-tool-distill": (3, ["plan"]),
    "session-autopsy": (2, ["findings"]),
    "skill-invoke-judge": (1, ["unclear"]),
}
ON_A_REPOSITORY = {
    "fix-until-green": (1, ["result"]),
    "race-and-pick": (3, ["result", "tests"]),
    "migrate-files": (1, ["result"]),
    "task-list": (1, ["result"]),
    "focused-review": (3, ["review"]),
    "split-and-solve": (2, ["result"]),
    "bisect-and-explain": (1, ["result"]),
}
WITH_NEEDS = WITH_AGENTS | WITH_CONTEXT | ON_A_REPOSITORY | {"interview-to-spec": (2, ["spec"])}


def document(name, **changes):
    """The graph's JSON, with `changes[node id]` merged into that node's data."""
    graph = read_workflow(App(), ENTRIES[name].path).document
    nodes = {node["id"]: node for node in graph["nodes"]}
    for node, data in changes.items():
        nodes[node]["data"].update(data)
    return graph
