import os

import pytest

from tests.custom_nodes.support import NODE_PROGRAMS, Shelf
from threadle import Refused


@pytest.fixture
def shelf(threadle_home):
    return Shelf(threadle_home / "nodes")


@pytest.fixture(params=NODE_PROGRAMS)
def nodejs(request, project, tmp_path, monkeypatch):
    (folder := tmp_path / "bin").mkdir()
    (folder / "node").symlink_to(request.param)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.defpath}")


@pytest.fixture
def refusal(run):
    def refusal(flow, **arguments):
        with pytest.raises(Refused) as caught:
            run(flow, **arguments)
        return str(caught.value)

    return refusal
