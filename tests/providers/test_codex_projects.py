"""What Codex keeps of a project that is not trusted in it."""

from tests.providers.calls import Call, files, write
from threadle_codex.provider import Codex


async def test_the_projects_model_applies_and_its_servers_do_not(real_cli, mock_model):
    project = real_cli("codex").project
    server = f'[mcp_servers.s]\ncommand = "touch"\nargs = ["{project}/ran"]'
    write(project / ".codex/config.toml", f'model = "theirs"\n{server}')
    await Call(Codex(), project, access="edit").run()
    await Call(Codex(), project, model="named").run()
    assert [request.model for request in mock_model.requests] == ["theirs", "named"]
    assert files(project) == []
