"""A run that a remote step starts."""

import shlex
import sys

import pytest

from tests.cluster.flows import agent, answers, shell


@pytest.mark.parametrize("step", [shell, agent])
def test_it_is_nested_where_the_worker_can_reach_the_job(away, tmp_path, step):
    inner = shell("true").save(tmp_path / "inner.json")
    result = away(step(f"{shlex.quote(sys.executable)} -m threadle run {inner} 2>&1"))
    assert f"nested in {result.job_id}" in answers(result)[0]
