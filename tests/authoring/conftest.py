import json
from pathlib import Path

import pytest

from tests.cli.conftest import catalog, main, saved  # noqa: F401


@pytest.fixture
def write():
    """Writes text, bytes or a `Flow`, making the folders on the way."""

    def write(path, content):
        if hasattr(content, "document"):
            content = json.dumps(content.document)
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_bytes(content if isinstance(content, bytes) else content.encode())
        return str(path)

    return write
