pytest_plugins = ["tests.agent_fixtures"]
