"""A prompt reaches the model as it was written, and no CLI acts on its syntax."""

import json

import pytest

from tests.providers.calls import Call, files, write
from tests.providers.test_real_clis import PROVIDERS
from threadle import StepError
from threadle_codex.mentions import mention_flags


def skill(path, body):
    write(path / "SKILL.md", f"---\nname: {path.name}\ndescription: Does things\n---\n{body}")
    return path / "SKILL.md"


@pytest.mark.parametrize("provider", PROVIDERS)
async def test_mentions_commands_and_keywords_stay_text(provider, real_cli, mock_model):
    cli = real_cli(provider)
    write(cli.home / "outside.txt", "EXPANDED")
    write(cli.project / "inside.txt", "EXPANDED")
    for folder in (".claude/skills", ".agents/skills"):
        skill(cli.home / folder / "deploy", "EXPANDED")
        linked = skill(cli.home / folder / "linked", "EXPANDED")
        skill(cli.home / folder / "unmentioned", "EXPANDED")
    prompt = (
        f'/deploy @~/outside.txt @"{cli.home}/outside.txt" @inside.txt @agent-Plan @general\n'
        f"!`touch ran` $deploy [$other]({linked}) [$x] ( skill://{linked} ) {{file:inside.txt}}\r\n"
        'ultrathink $1 $HOME "é" \u2028 \\n'
    )
    await Call(PROVIDERS[provider], cli.project, prompt, access="read").run()
    (request,) = mock_model.requests
    sent = json.dumps(request.body)
    assert request.prompt == prompt
    for effect in ("EXPANDED", "desire to invoke", "requesting deeper reasoning"):
        assert effect not in sent
    assert "unmentioned" in sent
    assert files(cli.project) == ["inside.txt"]


def test_codex_loads_no_app_or_plugin_that_a_prompt_links_to():
    assert mention_flags("no mention, 5 $", "/") == []
    flags = mention_flags("[$mail](app://mail) [@x](plugin://x@shop)", "/")
    assert flags[:2] == ["--config=features.apps=false", "--config=features.plugins=false"]


def test_more_mentions_than_an_argument_holds_get_a_clear_error():
    with pytest.raises(StepError, match="9,000 different words"):
        mention_flags(" ".join(f"$v{number}" for number in range(9000)), "/")
