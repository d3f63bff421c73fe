import pytest

from threadle import Refused
from threadle.agents.settings import AgentSettings
from threadle.store.settings import Settings


def section(tmp_path, content):
    (tmp_path / "settings.json").write_bytes(content)
    return Settings(tmp_path / "settings.json").section(AgentSettings)


def test_no_file_means_the_defaults(tmp_path):
    assert Settings(tmp_path / "settings.json").section(AgentSettings).models == {}
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_originals_keys_are_passed_over(tmp_path, encoding):
    text = '{\r\n"editor": {"mode": "zed"}, "appearance": "dark", "models": {"codex": "m"}\r\n}'
    assert section(tmp_path, text.encode(encoding)).models == {"codex": "m"}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b'{"models": }', "line 1, column 12"),
        (b"{\n// mine\n}", "line 2, column 1: JSON has no comments"),
        (b'{"a": "caf\xe9"}', "byte 10 is not UTF-8"),
        (b"[]", "must hold a JSON object"),
        (b'{"schemaVersion": 2}', "newer threadle"),
        (b'{"unpricedCallUsd": -1}', "unpricedCallUsd: must be at least 0"),
        (b'{"prices": {"m": {"input": 1}}}', 'prices["m"].output: is missing'),
        (b'{"preferedProvider": "codex"}', 'did you mean "preferredProvider"?'),
    ],
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, content, expected):
    with pytest.raises(Refused) as refusal:
        section(tmp_path, content)
    assert str(tmp_path / "settings.json") in str(refusal.value)
    assert expected in str(refusal.value)
