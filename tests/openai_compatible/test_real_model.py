"""A real model, behind llama.cpp's server."""

import json
import re
import subprocess
from pathlib import Path

import httpx
import jsonschema
import pytest

from tests.graphs import wait_for

pytestmark = pytest.mark.slow

LLAMA = Path(__file__).parents[2] / ".cache/llama"
# The server holds the model to it, and it allows only short answers.
SCHEMA = {
    "type": "object",
    "properties": {"kind": {"enum": ["bug", "question"]}, "urgent": {"type": "boolean"}},
    "required": ["kind", "urgent"],
    "additionalProperties": False,
}


@pytest.fixture
def llama(tmp_path):
    """The server's address."""
    if not (LLAMA / "model.gguf").exists():
        pytest.skip("run scripts/install-test-model")
    argv = [LLAMA / "bin/llama-server", "--model", LLAMA / "model.gguf", "--offline"]
    argv += ["--host", "127.0.0.1", "--port", "0", "--threads", "1", "--parallel", "1"]
    argv += ["--ctx-size", "512", "--temp", "0"]
    log = tmp_path / "llama.log"

    def address():
        assert server.poll() is None, log.read_text()
        found = re.search(r"listening on (http://\S+)", log.read_text(errors="replace"))
        return found and httpx.get(f"{found[1]}/health", trust_env=False).is_success and found[1]

    with log.open("w") as out, subprocess.Popen(argv, stdout=out, stderr=out) as server:
        try:
            yield wait_for(address)
        finally:
            server.kill()


def test_its_answer_fits_a_schema(llama, ask, configure):
    configure(openaiBaseUrl=f"{llama}/v1")
    result = ask("Classify this report: the app crashes.", model="default", outputSchema=SCHEMA)
    assert result.error is None
    jsonschema.validate(json.loads(result.outputs["out"]), SCHEMA)
    assert (result.spend.calls, result.spend.tokens > 50) == (1, True)
