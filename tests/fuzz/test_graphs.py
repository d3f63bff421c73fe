"""A graph that is wrong in one place runs or is refused; it never ends in a Python error."""

import random
import re

from tests.fuzz.mutation import ODD_VALUES, places, with_value
from threadle import ThreadleError
from threadle.actions.targets import target_as_written
from threadle_authoring.exchange import export_graph


def test_the_bundled_graphs_with_one_odd_value(threadle_app, timed_run, flow):
    rng, outcomes = random.Random(1), set()
    catalog = threadle_app.registry.catalog.values()
    named = (entry.id for entry in catalog if entry.path.suffix != ".py")
    documents = [target_as_written(threadle_app, name).graph.document for name in named]
    for _ in range(200):
        path = rng.choice(list(places(document := rng.choice(documents))))
        flow.document = with_value(document, path, odd := rng.choice(ODD_VALUES))
        try:
            result = timed_run(flow, dry_run=True, approve_all=True)
            assert not re.search(r"\w+Error", result.error or ""), (document["name"], path, odd)
            outcomes.add(result.status)
            export_graph(threadle_app, target_as_written(threadle_app, flow.document))
        except ThreadleError:
            outcomes.add("refused")
    assert {"done", "refused"} <= outcomes
