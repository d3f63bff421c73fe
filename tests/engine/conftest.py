import pytest

from tests.engine.workflows import Worker
from threadle import App, Registry


@pytest.fixture
def worker():
    return Worker()


@pytest.fixture
def steps_app(threadle_home, scripted, worker):
    return App(threadle_home, Registry({"scripted": scripted, "worker": worker}))


@pytest.fixture
def run_steps(run, steps_app):
    """`run`, with the node type `work`."""
    return lambda target, **arguments: run(target, app=steps_app, **arguments)
