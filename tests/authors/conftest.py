import pytest

from tests.authors.packages import Site


@pytest.fixture
def site(tmp_path_factory, monkeypatch):
    path = tmp_path_factory.mktemp("site")
    monkeypatch.setenv("PYTHONPATH", str(path))
    return Site(path)
