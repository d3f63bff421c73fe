import pytest

import threadle

pytestmark = pytest.mark.slow


def test_version(cli):
    assert cli("--version") == (0, f"threadle {threadle.__version__}\n", "")


def test_every_command_is_listed_and_explained(main, threadle_home):
    overview = main("help")
    assert overview == main("-h") == main("--help")
    for name, entry in threadle.Registry().commands.items():
        assert entry.summary in overview.out
        explained = main("help", name)
        assert (explained.code, f"Usage: threadle {name}" in explained.out) == (0, True)
        assert main(name, "--help") == explained
    assert not threadle_home.exists()


def test_the_flags_of_run_include_plugins(main):
    out = main("run", "hello", "-h").out
    assert all(flag in out for flag in ("--param NAME=VALUE", "--print [NODE]", "--dry-run"))


def test_help_for_an_unknown_command(main):
    assert main("help", "nope").code == main("nope", "--help").code == main("--nope").code == 2
