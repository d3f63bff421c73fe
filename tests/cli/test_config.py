import json

import pytest


def test_set_get_and_unset(main, threadle_home):
    threadle_home.mkdir()
    (threadle_home / "settings.json").write_text('{"appearance": "dark"}')
    main("config", "unpricedCallUsd", "1.5")
    main("config", "set", "models.codex", "5")
    main("config", "prices.gpt-5.1", '{"input": 0, "output": 1}')
    assert json.loads((threadle_home / "settings.json").read_text()) == {
        **{"schemaVersion": 1, "appearance": "dark", "unpricedCallUsd": 1.5},
        **{"models": {"codex": "5"}, "prices": {"gpt-5.1": {"input": 0, "output": 1}}},
    }
    assert main("config", "models.codex").out == "5\n"
    assert main("config", "unpricedCallUsd", "--unset").code == 0
    assert main("config", "--json").json["unpricedCallUsd"] == 0.25
    assert "claudeBilling" in main("config").out


def test_a_setting_reaches_the_run(main, flow, scripted):
    path = flow.prompt("p", "x").agent("a", "p", model=None).save()
    assert "threadle config models.scripted MODEL" in main("run", path).err
    main("config", "models.scripted", "mine")
    main("run", path)
    assert scripted.requests[0].model == "mine"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("preferedProvider codex", 'did you mean "preferredProvider"'),
        ("preferredProvider claude", 'no provider "claude"'),
        ("models.claude sonnet", 'no provider "claude"'),
        ("models sonnet", "models: must be an object"),
        ("unpricedCallUsd free", "unpricedCallUsd: must be a number"),
        ("claudeBilling card", "claudeBilling: must be one of"),
        ("set claudeBilling", "value"),
        ("get claudeBilling api", "value"),
        ("--unset", "takes a key"),
    ],
)
def test_a_bad_setting_is_not_stored(main, threadle_home, words, message):
    code, _, err = main("config", *words.split())
    assert (code, threadle_home.exists()) == (2, False)
    assert message in err


def test_a_broken_file_is_not_overwritten_and_blocks_only_agents(main, flow, threadle_home):
    threadle_home.mkdir()
    (threadle_home / "settings.json").write_text("{")
    assert "settings.json is not valid JSON" in main("config", "models.codex", "m").err
    assert (threadle_home / "settings.json").read_text() == "{"
    assert main("run", flow.prompt("p", "x").save()).code == 0
    assert "settings.json is not valid JSON" in main("run", flow.agent("a", "p").save()).err


def test_a_wrong_value_in_the_file_is_pointed_out(main, threadle_home):
    threadle_home.mkdir()
    (threadle_home / "settings.json").write_text('{"preferedProvider": "codex"}')
    assert 'did you mean "preferredProvider"' in main("config").err
